"""Registers the component. Every pipeline imports this module, so it stays light."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry
from thinc.api import Model

from .. import extension  # noqa: F401 (registers `._.mmrn`)


@Language.factory(
    "mmrn_relex",
    default_config={
        "model": {
            "@architectures": "spacy_mmrn.TripleTagger.v1",
            "tok2vec": {
                "@architectures": "spacy_mmrn.WordEncoder.v1",
                **{"memory_width": 0, "letter_filters": 48, "word_dropout": 0.05},
            },
        },
        "recall_bias": 0.0,
        "remember": True,
        "warm_start": 500,
        "objective": "hard-softmax-margin",
        "reward": "triples",
        "beam_width": 3,
        "scorer": {"@scorers": "spacy_mmrn.RelationScorer.v1"},
    },
    default_score_weights={
        "triples_f": 1.0,
        "triples_p": 0.0,
        "triples_r": 0.0,
        "triples_per_type": None,
    },
)
def make_relex(
    nlp: Language,
    name: str,
    model: Model,
    recall_bias: float,
    remember: bool,
    warm_start: int,
    objective: str,
    reward: str,
    beam_width: int,
    scorer: Callable | None,
) -> Any:
    from .component import RelationExtractor

    return RelationExtractor(
        nlp.vocab,
        model,
        name,
        recall_bias=recall_bias,
        remember=remember,
        warm_start=warm_start,
        objective=objective,
        reward=reward,
        beam_width=beam_width,
        scorer=scorer,
    )


@registry.scorers("spacy_mmrn.RelationScorer.v1")
def make_relation_scorer() -> Callable:
    from ..evaluation.relations import score_relations

    return score_relations
