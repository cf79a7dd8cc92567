"""Registers the component. Every pipeline imports this module, so it stays light."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from thinc.api import Model

from .. import extension  # noqa: F401 (registers `._.mmrn`)


@Language.factory(
    "mmrn_relcat",
    default_config={
        "model": {
            "@architectures": "spacy_mmrn.PairClassifier.v1",
            "tok2vec": {
                "@architectures": "spacy_mmrn.WordEncoder.v1",
                **{
                    "width": 96,
                    "hidden_width": 48,
                    "memory_width": 0,
                    "letter_filters": 16,
                    "word_dropout": 0.1,
                },
            },
        },
        "none": ["none", "NA", "no_relation"],
        "select": False,
        "warm_start": 300,
        "objective": "hard-softmax-margin",
        "reward": "label",
        "beam_width": 0,
        "scorer": {"@scorers": "spacy_mmrn.RelationScorer.v1"},
    },
    default_score_weights={"pairs_f": 1.0, "pairs_p": 0.0, "pairs_r": 0.0, "pairs_per_type": None},
)
def make_relcat(
    nlp: Language,
    name: str,
    model: Model,
    none: list[str],
    select: bool,
    warm_start: int,
    objective: str,
    reward: str,
    beam_width: int,
    scorer: Callable | None,
) -> Any:
    from .component import RelationClassifier

    return RelationClassifier(
        nlp.vocab,
        model,
        name,
        none=none,
        select=select,
        warm_start=warm_start,
        objective=objective,
        reward=reward,
        beam_width=beam_width,
        scorer=scorer,
    )
