"""The scores and the mistakes of a segmentation into topics."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any

import numpy as np
from spacy.training import Example

from ..arrays import Ints, offsets_of
from ..corpus import GoldSpan, supervision
from ..corpus.predictions import turn_topics
from .classes import score_labels
from .findings import Cases, Findings, Mistake, excerpt


def _judged_turns(example: Example, spans_key: str) -> list[tuple[GoldSpan, str | None]]:
    """Each labelled turn that has words, with its predicted topic."""
    turns = [turn for turn in supervision(example).topics or () if turn.start < turn.end]
    return list(zip(turns, turn_topics(example.predicted, spans_key, turns), strict=True))


def score_topics(examples: Iterable[Example], *, spans_key: str, **kwargs: Any) -> dict[str, Any]:
    """Over turns: `topics_accuracy`, `topics_f` and `topics_per_type`.

    Over dialogues: `topics_windowdiff`, and `topics_count_error` in segments.
    """
    dialogues = [
        [(turn.label or "", found) for turn, found in judged]
        for example in examples
        if (judged := _judged_turns(example, spans_key))
    ]
    changes = [[_changes(topics) for topics in zip(*pairs, strict=True)] for pairs in dialogues]
    errors = [abs(int(gold[-1] - found[-1])) for gold, found in changes]
    return score_labels("topics", [pair for pairs in dialogues for pair in pairs]) | {
        "topics_windowdiff": fmean(window_diff(*pair) for pair in changes) if changes else None,
        "topics_count_error": fmean(errors) if changes else None,
    }


def _changes(topics: Sequence[str | None]) -> Ints:
    """For each turn, how many changes of topic there have been."""
    return offsets_of(np.array(topics[1:], object) != np.array(topics[:-1], object))


def window_diff(gold: Ints, found: Ints) -> float:
    """The share of windows, half a mean segment long, with a wrong number of changes."""
    size = max(round(len(gold) / (gold[-1] + 1) / 2), 1)
    is_wrong = gold[size:] - gold[:-size] != found[size:] - found[:-size]
    return float(is_wrong.mean()) if len(is_wrong) else 0.0


def topic_findings(cases: Cases, spans_key: str) -> Findings:
    """Neighbouring turns with the same error are one mistake."""
    findings = Findings()
    for record, example in cases:
        judged = _judged_turns(example, spans_key)
        for (gold, found), run in groupby(judged, lambda pair: (pair[0].label, pair[1])):
            if gold != found:
                turns = [turn for turn, _ in run]
                context = excerpt(record.text[turns[0].start : turns[-1].end], ())
                kind, names = f"{gold}, taken for another topic", [found] if found else []
                findings.mistakes.append(
                    Mistake(kind, record.place, context, [str(gold)], names, None)
                )
    return findings
