"""What lies behind a task's scores: how sure each prediction was, and the mistakes in context."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from spacy.tokens import Span
from spacy.training import Example

from ..corpus import UNLABELLED, Record
from ..extension import view_doc, view_span
from .verdicts import AnswerKeys, SpanVerdicts, judge_answers

_CONTEXT_CHARACTERS = 70
_EXCERPT = 600  # characters
_ANSWERS_SHOWN = 8

Cases = Iterable[tuple[Record, Example]]


class Mistake(NamedTuple):
    kind: str
    place: str
    context: Sequence[str]  # of these parts of the text, every second is marked
    expected: list[str]
    found: list[str]
    confidence: float | None
    query: Any = None  # a question's `Query`


@dataclass
class Findings:
    confidences: list[float] = field(default_factory=list)
    correct: list[bool] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)

    def note(self, confidence: float | None, correct: bool) -> None:
        if confidence is not None:
            self.confidences.append(confidence)
            self.correct.append(correct)

    def extend(self, other: Findings) -> None:
        self.confidences += other.confidences
        self.correct += other.correct
        self.mistakes += other.mistakes


class _Mark(NamedTuple):
    start: int
    end: int
    name: str
    prediction: Span | None


def span_findings(
    cases: Cases, judge: Callable[[Example], SpanVerdicts | None], name: Literal["label", "kb_id"]
) -> Findings:
    findings = Findings()
    for record, example in cases:
        verdicts = judge(example)
        if verdicts is None:
            continue
        for spans, correct in ((verdicts.right, True), (verdicts.wrong, False)):
            for span in spans:
                findings.note(view_span(span).confidence, correct)
        marks = [_Mark(s.start_char, s.end_char, getattr(s, f"{name}_"), s) for s in verdicts.wrong]
        marks += [_Mark(*s[:2], getattr(s, name) or UNLABELLED, None) for s in verdicts.missed]
        wrong_name = "Wrong label" if name == "label" else "Wrong entity"
        findings.mistakes.extend(_span_mistake(record, g, wrong_name) for g in _overlapping(marks))
    return findings


def answer_findings(
    cases: Cases, answer_keys: AnswerKeys, answer_name: Callable[[str], str]
) -> Findings:
    findings = Findings()
    for record, example in cases:
        verdict, view = judge_answers(example, answer_keys), view_doc(example.predicted)
        if verdict is None:
            continue
        if not verdict.declined:
            findings.note(view.confidence, verdict.f == 1)
        if verdict.f < 1:
            kind = "Declined" if verdict.declined else "Partly right" if verdict.f else "Wrong"
            gold = [answer_name(answer) for answer in record.supervision.answers or ()]
            found = [answer.name for answer in view.answers] or [f"({view.reason})"]
            context, sure = [record.text], view.confidence
            findings.mistakes.append(
                Mistake(kind, record.place, context, _few(gold), _few(found), sure, view.query)
            )
    return findings


def excerpt(text: str, marks: Iterable[tuple[int, int]]) -> list[str]:
    """The start of a text, cut into plain and marked parts in turn."""
    cuts = [0, *(cut for mark in marks if mark[1] <= _EXCERPT for cut in mark), _EXCERPT]
    parts = [text[start:end] for start, end in pairwise(cuts)]
    return [*parts[:-1], parts[-1] + "…" * (len(text) > _EXCERPT)]


def _overlapping(marks: list[_Mark]) -> Iterator[list[_Mark]]:
    """Wrong and missed spans that share words are one mistake."""
    group: list[_Mark] = []
    end = 0
    for mark in sorted(marks, key=lambda mark: mark.start):
        if group and mark.start >= end:
            yield group
            group = []
        group.append(mark)
        end = max(end, mark.end)
    if group:
        yield group


def _span_mistake(record: Record, marks: list[_Mark], wrong_name: str) -> Mistake:
    text, start, end = record.text, marks[0].start, max(mark.end for mark in marks)
    gold = [mark for mark in marks if mark.prediction is None]
    found = [mark for mark in marks if mark.prediction is not None]
    if not gold or not found:
        kind = "Missed" if gold else "Spurious"
    else:
        kind = wrong_name if len({mark[:2] for mark in marks}) == 1 else "Wrong boundary"
    before = text[max(start - _CONTEXT_CHARACTERS, 0) : start]
    after = text[end : end + _CONTEXT_CHARACTERS]
    context = (
        "…" * (len(before) < start) + before,
        text[start:end],
        after + "…" * (end + len(after) < len(text)),
    )
    expected, predicted = (
        _few([f"{text[mark.start : mark.end]} → {mark.name}" for mark in side])
        for side in (gold, found)
    )
    confidences = (view_span(m.prediction).confidence for m in found if m.prediction is not None)
    confidence = max((value for value in confidences if value is not None), default=None)
    return Mistake(kind, record.place, context, expected, predicted, confidence)


def _few(names: Sequence[str]) -> list[str]:
    rest = len(names) - _ANSWERS_SHOWN
    return [*names[:_ANSWERS_SHOWN], *([f"and {rest:,} more"] if rest > 0 else [])]
