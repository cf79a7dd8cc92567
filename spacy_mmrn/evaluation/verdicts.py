"""Judging one document's predictions against what is known of it."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from spacy.tokens import Span
from spacy.training import Example

from ..corpus import NIL, UNLABELLED, GoldSpan, supervision
from ..extension import view_doc

AnswerKeys = Callable[[str], Collection[Hashable]]


class SpanVerdicts(NamedTuple):
    """A prediction is in neither `right` nor `wrong` if the labels say nothing of its words."""

    right: list[Span]
    wrong: list[Span]
    missed: list[GoldSpan]


class AnswerVerdict(NamedTuple):
    f: float
    precision: float
    recall: float
    first_is_right: bool
    declined: bool


def judge_entities(example: Example) -> SpanVerdicts | None:
    """Offsets and label must match; a gold span with no label accepts any.

    `mentions` stand wherever their names do, unless a name has two labels.
    """
    labels = supervision(example)
    if labels.spans is None and labels.mentions is None and not labels.rejected:
        return None
    gold = {span[:3]: span for span in labels.spans or ()}
    if labels.placed:
        kept = {(entity.start_char, entity.end_char) for entity in example.reference.ents}
        kept -= {span[:2] for span in gold}
        gold |= {span[:3]: span for span in labels.placed if span[:2] in kept}
    is_complete = labels.spans is not None and not labels.partial
    rejected = {span[:3] for span in labels.rejected}
    right, wrong = [], []
    for entity, start, end in _located(example):
        if gold.pop((start, end, entity.label_), None) or gold.pop((start, end, None), None):
            right.append(entity)
        elif (
            is_complete
            or (start, end, entity.label_) in rejected
            or _touches_known_token(example, start, end)
        ):
            wrong.append(entity)
    return SpanVerdicts(right, wrong, list(gold.values()))


def judge_links(example: Example, *, overlap: bool = False) -> SpanVerdicts | None:
    """Ids must match, and offsets must be equal or, with `overlap`, share a character.

    Each gold link matches one prediction at most. NIL is no link, on either side.
    """
    labels = supervision(example)
    if labels.links is None or labels.spans is None:
        return None
    # Whether a link here can be called wrong.
    judged = np.full(max((span.end for span in labels.spans), default=0), not labels.partial)
    for span in sorted(labels.spans, key=lambda span: span.kb_id is not None):
        judged[span.start : span.end] = span.kb_id is not None
    waiting: dict[str | None, deque[GoldSpan]] = defaultdict(deque)
    for link in labels.links:
        if link.kb_id != NIL:
            waiting[link.kb_id].append(link)

    right, wrong, missed = [], [], []
    for entity, start, end in _located(example):
        if entity.kb_id_ in ("", NIL):
            continue
        queue = waiting[entity.kb_id_]
        while queue and (queue[0].end <= start if overlap else queue[0][:2] < (start, end)):
            missed.append(queue.popleft())
        if queue and (queue[0].start < end if overlap else queue[0][:2] == (start, end)):
            queue.popleft()
            right.append(entity)
        elif judged[start:end].any() or (end > len(judged) and not labels.partial):
            wrong.append(entity)
    missed.extend(link for queue in waiting.values() for link in queue)
    return SpanVerdicts(right, wrong, missed)


def judge_answers(example: Example, answer_keys: AnswerKeys) -> AnswerVerdict | None:
    """Judge by the set of right answers that gives the best F1.

    `answer_keys` tells what an answer may denote; two answers match if they share a key.
    """
    labels = supervision(example)
    if labels.answers is None or (labels.partial and not labels.answers):
        return None
    answers = view_doc(example.predicted).answers
    predicted = _denotations((answer.id for answer in answers), answer_keys)
    verdicts = [
        _compare(predicted, _denotations(gold, answer_keys), labels.partial)
        for gold in (labels.answers, *(labels.answer_sets or ()))
    ]
    return max(verdicts)._replace(first_is_right=any(v.first_is_right for v in verdicts))


def span_label(span: GoldSpan) -> str:
    return span.label or UNLABELLED


def f_score(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _compare(
    predicted: Sequence[frozenset], gold: Sequence[frozenset], partial: bool
) -> AnswerVerdict:
    if not predicted or not gold:
        agree = not predicted and not gold
        return AnswerVerdict(float(agree), float(agree), float(agree), agree, not predicted)
    gold_keys, predicted_keys = frozenset().union(*gold), frozenset().union(*predicted)
    hits = [not gold_keys.isdisjoint(answer) for answer in predicted]
    recall = sum(not predicted_keys.isdisjoint(answer) for answer in gold) / len(gold)
    precision = float(any(hits)) if partial else sum(hits) / len(hits)
    return AnswerVerdict(f_score(precision, recall), precision, recall, hits[0], False)


def _denotations(answers: Iterable[str], answer_keys: AnswerKeys) -> list[frozenset]:
    return list(dict.fromkeys(frozenset(answer_keys(a) or [("unknown", a)]) for a in answers))


def _located(example: Example) -> list[tuple[Span, int, int]]:
    """The predicted entities, with their character offsets in the reference."""
    entities, reference = example.predicted.ents, example.reference
    if not entities or _same_text(example):
        return [(entity, entity.start_char, entity.end_char) for entity in entities]
    aligned = (example.alignment.x2y[entity.start : entity.end] for entity in entities)
    spans = (reference[min(ids, default=0) : max(ids, default=0) + 1] for ids in aligned)
    return [(e, span.start_char, span.end_char) for e, span in zip(entities, spans, strict=True)]


def _same_text(example: Example) -> bool:
    predicted, reference = example.predicted, example.reference
    columns: list[int | str] = ["ORTH", "SPACY"]
    same_tokens = np.array_equal(predicted.to_array(columns), reference.to_array(columns))
    return same_tokens or predicted.text == reference.text


def _touches_known_token(example: Example, start: int, end: int) -> bool:
    tokens = example.reference.char_span(start, end, alignment_mode="expand")
    return tokens is not None and any(token.ent_iob for token in tokens)
