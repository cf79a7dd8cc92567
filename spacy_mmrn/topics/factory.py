"""Registers the component. Every pipeline imports this module, so it stays light."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry
from thinc.api import Model


@Language.factory(
    "mmrn_topics",
    assigns=["doc.spans"],
    default_config={
        "model": {
            "@architectures": "spacy_mmrn.TopicTagger.v1",
            "tok2vec": {
                "@architectures": "spacy_mmrn.WordEncoder.v1",
                **{"width": 96, "hidden_width": 48, "memory_width": 0},
                **{"letter_filters": 32, "lexicon_rows": 12_000},
            },
        },
        "spans_key": "topics",
        "change_cost": 10.0,
        "corrections": 15,
        "warm_start": 200,
        "objective": "max-margin",
        "reward": "topics",
        "beam_width": 0,
        "scorer": {"@scorers": "spacy_mmrn.TopicScorer.v1"},
    },
    default_score_weights={
        "topics_score": 1.0,
        "topics_windowdiff": 0.0,
        "topics_accuracy": None,
        "topics_per_type": None,
    },
)
def make_topics(
    nlp: Language,
    name: str,
    model: Model,
    spans_key: str,
    change_cost: float,
    corrections: int,
    warm_start: int,
    objective: str,
    reward: str,
    beam_width: int,
    scorer: Callable | None,
) -> Any:
    from .component import TopicSegmenter

    return TopicSegmenter(
        nlp.vocab,
        model,
        name,
        spans_key=spans_key,
        change_cost=change_cost,
        corrections=corrections,
        warm_start=warm_start,
        objective=objective,
        reward=reward,
        beam_width=beam_width,
        scorer=scorer,
    )


@registry.scorers("spacy_mmrn.TopicScorer.v1")
def make_topic_scorer() -> Callable:
    from ..evaluation.segments import score_topics

    return score_topics
