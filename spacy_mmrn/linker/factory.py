"""Registers the component. Every pipeline imports this module, so it stays light."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry
from thinc.api import Model

from .. import extension  # noqa: F401 (registers `._.mmrn`)


@Language.factory(
    "mmrn_linker",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type", "token.ent_kb_id"],
    default_config={
        "model": {
            "@architectures": "spacy_mmrn.LinkScorer.v1",
            "tok2vec": {
                "@architectures": "spacy_mmrn.WordEncoder.v1",
                "width": 96,
                "hidden_width": 64,
                "memory_width": 32,
                "letter_filters": 32,
                "lexicon_rows": 8000,
            },
        },
        "kb": "mmrn_kb",
        "candidates": {"@misc": "spacy_mmrn.NameMatcher.v1"},
        "detect": None,
        "degrees": True,
        "objective": "max-margin",
        "reward": "links",
        "beam_width": 0,
        "recall_bias": 0.0,
        "threshold": 0.0,
        "k_best": 1,
        "scorer": {"@scorers": "spacy_mmrn.LinkMetrics.v1"},
    },
    default_score_weights={
        "links_score": 1.0,
        "links_f": 0.0,
        "links_overlap_f": 0.0,
        "links_p": 0.0,
        "links_r": 0.0,
        "links_accuracy": 0.0,
        "links_candidate_recall": 0.0,
    },
)
def make_linker(
    nlp: Language,
    name: str,
    model: Model,
    kb: str,
    candidates: Callable,
    detect: bool | None,
    degrees: bool,
    objective: str,
    reward: str,
    beam_width: int,
    recall_bias: float,
    threshold: float,
    k_best: int,
    scorer: Callable | None,
) -> Any:
    from ..kb.component import KnowledgeBaseFinder
    from .component import EntityLinker

    return EntityLinker(
        nlp.vocab,
        model,
        name,
        find_kb=KnowledgeBaseFinder(nlp, kb, name),
        generator=candidates,
        detect=detect,
        degrees=degrees,
        objective=objective,
        reward=reward,
        beam_width=beam_width,
        recall_bias=recall_bias,
        threshold=threshold,
        k_best=k_best,
        scorer=scorer,
    )


@registry.misc("spacy_mmrn.NameMatcher.v1")
def make_name_matcher(
    max_candidates: int = 12, max_partial: int = 6, misspellings: bool = True
) -> Callable:
    from .matching import NameMatcher

    return NameMatcher(int(max_candidates), int(max_partial), misspellings)


@registry.scorers("spacy_mmrn.LinkMetrics.v1")
def make_link_metrics() -> Callable:
    from ..evaluation.metrics import score_links

    return score_links
