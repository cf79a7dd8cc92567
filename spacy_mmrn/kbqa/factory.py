"""Registers the component. Every pipeline imports this module, so it stays light."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from thinc.api import Model

from .. import extension  # noqa: F401 (registers `._.mmrn`)


@Language.factory(
    "mmrn_kbqa",
    assigns=["doc._.mmrn"],
    default_config={
        "model": {
            "@architectures": "spacy_mmrn.QueryScorer.v1",
            "hidden_width": 128,
            "degree_features": True,
            "tok2vec": {
                "@architectures": "spacy_mmrn.WordEncoder.v1",
                "width": 96,
                "hidden_width": 64,
                "depth": 1,
                "memory_width": 32,
                "letter_filters": 32,
                "lexicon_rows": 8000,
            },
        },
        "kb": "mmrn_kb",
        "candidates": {"@misc": "spacy_mmrn.NameMatcher.v1"},
        "topics": "joint",
        "sampled_links": 15,
        "objective": "softmax-margin",
        "reward": "answers",
        "beam_width": 6,
        "max_hops": 3,
        "max_constraints": 3,
        "budget": 50_000,
        "threshold": 0.0,
        "alternatives": 3,
    },
    default_score_weights={
        "answers_score": 1.0,
        "answers_f": 0.0,
        "answers_p": 0.0,
        "answers_r": 0.0,
        "answers_hits1": 0.0,
        "answers_declined": 0.0,
    },
)
def make_kbqa(
    nlp: Language,
    name: str,
    model: Model,
    kb: str,
    candidates: Callable,
    topics: str,
    sampled_links: int,
    objective: str,
    reward: str,
    beam_width: int,
    max_hops: int,
    max_constraints: int,
    budget: int,
    threshold: float,
    alternatives: int,
) -> Any:
    from ..kb.component import KnowledgeBaseFinder
    from .component import QuestionAnswerer
    from .records import Limits

    return QuestionAnswerer(
        nlp.vocab,
        model,
        name,
        find_kb=KnowledgeBaseFinder(nlp, kb, name),
        candidates=candidates,
        topics=topics,
        sampled_links=int(sampled_links),
        limits=Limits(int(max_hops), int(max_constraints), int(budget)),
        threshold=float(threshold),
        alternatives=int(alternatives),
        objective=objective,
        reward=reward,
        beam_width=beam_width,
        scorer=None,
    )
