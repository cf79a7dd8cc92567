"""The scores of a corpus. A score is `None` if no document has the labels for it."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from spacy.training import Example

from .verdicts import (
    AnswerKeys,
    SpanVerdicts,
    f_score,
    judge_answers,
    judge_entities,
    judge_links,
    span_label,
)


class Bin(NamedTuple):
    """Predictions of like confidence."""

    confidence: float
    accuracy: float
    size: int


def score_entities(examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
    """Micro-averaged `ents_p`, `ents_r` and `ents_f`, and `ents_per_type`."""
    verdicts = _known(map(judge_entities, examples))
    right = Counter(span.label_ for verdict in verdicts for span in verdict.right)
    wrong = Counter(span.label_ for verdict in verdicts for span in verdict.wrong)
    missed = Counter(span_label(span) for verdict in verdicts for span in verdict.missed)
    per_type = scores_by_label(right, wrong, missed)
    return {**_span_scores("ents", verdicts), "ents_per_type": per_type if verdicts else None}


def scores_by_label(right: Counter, wrong: Counter, missed: Counter) -> dict[str, dict[str, float]]:
    labels = sorted(right + wrong + missed)
    return {label: prf(right[label], wrong[label], missed[label]) for label in labels}


def score_links(examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
    """End to end: `links_p/r/f` on exact offsets, and the paper's `links_overlap_p/r/f`."""
    examples = list(examples)
    return {
        **_span_scores("links", _known(map(judge_links, examples))),
        **_span_scores("links_overlap", _known(judge_links(e, overlap=True) for e in examples)),
    }


def score_answers(
    examples: Iterable[Example], answer_keys: AnswerKeys, **kwargs: Any
) -> dict[str, Any]:
    """Means over questions: `answers_p/r/f`, `answers_hits1` and the share `answers_declined`."""
    verdicts = _known(judge_answers(example, answer_keys) for example in examples)
    fields = {
        "answers_p": "precision",
        "answers_r": "recall",
        "answers_f": "f",
        "answers_hits1": "first_is_right",
        "answers_declined": "declined",
    }
    return {
        name: fmean(getattr(verdict, field) for verdict in verdicts) if verdicts else None
        for name, field in fields.items()
    }


def reliability(confidences: ArrayLike, correct: ArrayLike, bins: int = 10) -> list[Bin]:
    """The bins, of equal width, that hold a prediction."""
    scores, hits = np.asarray(confidences, float), np.asarray(correct, float)
    index = np.clip((scores * bins).astype(int), 0, bins - 1)
    members = (index == number for number in np.unique(index))
    return [Bin(float(scores[m].mean()), float(hits[m].mean()), int(m.sum())) for m in members]


def calibration_error(confidences: ArrayLike, correct: ArrayLike, bins: int = 10) -> float | None:
    """Expected calibration error: the mean gap between confidence and accuracy."""
    table = reliability(confidences, correct, bins)
    gaps = [abs(row.confidence - row.accuracy) for row in table]
    return fmean(gaps, [row.size for row in table]) if table else None


def auroc(confidences: ArrayLike, correct: ArrayLike) -> float | None:
    """The chance that a right prediction is more confident than a wrong one; a tie is half."""
    scores, hits = np.asarray(confidences, float), np.asarray(correct, bool)
    right, wrong = scores[hits], np.sort(scores[~hits])
    if not len(right) or not len(wrong):
        return None
    beaten = np.searchsorted(wrong, right, "left") + np.searchsorted(wrong, right, "right")
    return float(beaten.mean() / 2 / len(wrong))


def _known(verdicts: Iterable[Any]) -> list[Any]:
    return [verdict for verdict in verdicts if verdict is not None]


def _span_scores(prefix: str, verdicts: list[SpanVerdicts]) -> dict[str, float | None]:
    right = sum(len(verdict.right) for verdict in verdicts)
    wrong = sum(len(verdict.wrong) for verdict in verdicts)
    missed = sum(len(verdict.missed) for verdict in verdicts)
    scores = prf(right, wrong, missed)
    return {f"{prefix}_{name}": value if verdicts else None for name, value in scores.items()}


def prf(right: int, wrong: float, missed: int) -> dict[str, float]:
    precision, recall = right / max(right + wrong, 1), right / max(right + missed, 1)
    return {"p": precision, "r": recall, "f": f_score(precision, recall)}
