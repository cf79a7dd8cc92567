"""Registers the component. Every pipeline imports this module, so it stays light."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry
from thinc.api import Model

from .. import extension  # noqa: F401 (registers `._.mmrn`)


@Language.factory(
    "mmrn_ner",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type"],
    default_config={
        "model": {
            "@architectures": "spacy_mmrn.EntityTagger.v1",
            "tok2vec": {"@architectures": "spacy_mmrn.WordEncoder.v1", "word_dropout": 0.15},
        },
        "objective": "max-margin",
        "reward": "tags",
        "beam_width": 0,
        "recall_bias": 0.0,
        "threshold": 0.0,
        "k_best": 1,
        "augment": True,
        "scorer": {"@scorers": "spacy_mmrn.EntityScorer.v1"},
    },
    default_score_weights={
        "ents_score": 1.0,
        "ents_f": 0.0,
        "ents_p": 0.0,
        "ents_r": 0.0,
        "ents_per_type": None,
    },
)
def make_ner(
    nlp: Language,
    name: str,
    model: Model,
    objective: str,
    reward: str,
    beam_width: int,
    recall_bias: float,
    threshold: float,
    k_best: int,
    augment: bool,
    scorer: Callable | None,
) -> Any:
    from .component import EntityRecognizer

    return EntityRecognizer(
        nlp.vocab,
        model,
        name,
        objective=objective,
        reward=reward,
        beam_width=beam_width,
        recall_bias=recall_bias,
        threshold=threshold,
        k_best=k_best,
        augment=augment,
        scorer=scorer,
    )


@registry.scorers("spacy_mmrn.EntityScorer.v1")
def make_entity_scorer() -> Callable:
    from ..evaluation.metrics import score_entities

    return score_entities
