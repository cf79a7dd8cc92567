"""Registers the component. Every pipeline imports this module, so it stays light."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry
from thinc.api import Model


@Language.factory(
    "mmrn_textcat",
    assigns=["doc.cats", "doc.spans"],
    default_config={
        "model": {
            "@architectures": "spacy_mmrn.TextClassifier.v1",
            "tok2vec": {
                "@architectures": "spacy_mmrn.WordEncoder.v1",
                **{"width": 48, "hidden_width": 24, "memory_width": 0},
                **{"letter_filters": 8, "lexicon_rows": 8000},
            },
        },
        "structure": "distill",
        "share": None,
        "spans_key": "evidence",
        "warm_start": 200,
        "select": False,
        "objective": "reinforce",
        "reward": "likelihood",
        "beam_width": 0,
        "scorer": {"@scorers": "spacy_mmrn.ClassScorer.v1"},
    },
    default_score_weights={"class_accuracy": 1.0, "class_f": 0.0, "class_per_type": None},
)
def make_textcat(
    nlp: Language,
    name: str,
    model: Model,
    structure: str,
    share: float | None,
    spans_key: str,
    warm_start: int,
    select: bool,
    objective: str,
    reward: str,
    beam_width: int,
    scorer: Callable | None,
) -> Any:
    from .component import TextCategorizer

    return TextCategorizer(
        nlp.vocab,
        model,
        name,
        structure=structure,
        share=share,
        spans_key=spans_key,
        warm_start=warm_start,
        select=select,
        objective=objective,
        reward=reward,
        beam_width=beam_width,
        scorer=scorer,
    )


@registry.scorers("spacy_mmrn.ClassScorer.v1")
def make_class_scorer() -> Callable:
    from ..evaluation.classes import score_classes

    return score_classes
