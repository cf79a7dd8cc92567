"""Turning records into spaCy Examples, and reading their supervision back."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from .docbin import doc_supervision
from .fields import parse_record
from .names import NameFinder, place_mentions
from .records import PAIRS_KEY, SUPERVISION_KEY, UNLABELLED, GoldSpan, Mention, Record, Supervision

MISALIGNED = "is off token boundaries"
OVERLAPPING = "overlaps a longer or earlier span"
ABSENT = "is a mention that the text lacks, as whole tokens"

_SURVEYED, _REJECTING = 3000, 0.1  # partial examples, and a share of them


class LostSpan(NamedTuple):
    """A span or a mention that a Doc can't hold as an entity."""

    place: str
    span: GoldSpan | None
    text: str
    reason: str

    def __str__(self) -> str:
        offsets = "" if self.span is None else f"{self.span.start}-{self.span.end} "
        return f"{self.place}: {offsets}{self.text!r:.80} {self.reason}"


def supervision(example: Example) -> Supervision:
    """What is known of an example: its corpus line's labels, else its reference's entities."""
    return doc_supervision(example.reference)


def is_partial(example: Example) -> bool:
    labels = supervision(example)
    return labels.partial or bool(labels.rejected)


def has_verdicts(examples: Iterable[Example]) -> bool:
    """Whether the partial examples are answers to a model's doubts, as their rejections show.

    Their marks are then no random share of the entities: the easy ones are never marked.
    """
    partial = islice(filter(is_partial, examples), _SURVEYED)
    rejects = [bool(supervision(example).rejected) for example in partial]
    return bool(rejects) and fmean(rejects) >= _REJECTING


def pipeline_input(nlp: Language, record: Record) -> str | Doc:
    """The text or, where the line gives tokens, sentences or a pair, an unlabelled Doc."""
    if len(record.text) > nlp.max_length:
        raise record.error(
            f"the text has {len(record.text):,} characters, and the pipeline takes "
            f"{nlp.max_length:,}; split it"
        )
    pair = record.supervision.pair
    if record.words is None or record.spaces is None:
        if pair is None:
            return record.text
        doc = nlp.make_doc(record.text)
    else:
        doc = Doc(nlp.vocab, list(record.words), list(record.spaces))
    if pair is not None:
        spans: Any = [doc.char_span(*span[:2], alignment_mode="expand") for span in pair]
        doc.spans[PAIRS_KEY] = spans
    if record.sentence_starts is not None:
        starts: Any = np.where(record.sentence_starts, 1, -1).astype("uint64")
        doc.from_array(["SENT_START"], starts)
    return doc


def make_example(
    nlp: Language,
    record: Record | Mapping[str, Any],
    *,
    on_lost: Callable[[LostSpan], object] | None = None,
) -> Example:
    """Make an Example from a record, or from a dict in the corpus format.

    Both Docs have the same tokens. Spans that can't be entities of the reference stay in
    `supervision(example)`, and are passed to `on_lost`.
    """
    if not isinstance(record, Record):
        record = parse_record(record)
    source = pipeline_input(nlp, record)
    predicted = nlp.make_doc(source) if isinstance(source, str) else source
    if record.doc_bytes is not None:
        return Example(predicted, Doc(nlp.vocab).from_bytes(record.doc_bytes))
    reference, labels = predicted.copy(), record.supervision
    placed, absent = place_mentions(reference, labels.mentions or ())
    labels = replace(labels, placed=tuple(placed))
    if labels.label and labels.id is None and record.line is not None:
        labels = replace(labels, id=f"{Path(record.path).name}:{record.line}")  # for the selector
    reference.user_data[SUPERVISION_KEY] = labels.to_json()
    lost = [LostSpan(record.place, None, mention.text, ABSENT) for mention in absent]
    names = [
        Mention(name) for triple in labels.triples or () for name in (triple.head, triple.tail)
    ]
    for name in place_mentions(reference, dict.fromkeys(names))[1]:
        lost.append(LostSpan(record.place, None, name.text, ABSENT))
    if labels.spans is not None or labels.mentions is not None:
        for span, reason in _set_entities(reference, labels):
            lost.append(LostSpan(record.place, span, record.text[span.start : span.end], reason))
    if on_lost is not None:
        for loss in lost:
            on_lost(loss)
    return Example(predicted, reference)


def mark_names(nlp: Language, record: Record, finder: NameFinder) -> Record:
    """Give a record that says nothing of entities the listed names that it holds."""
    labels = record.supervision
    if labels.spans is not None or labels.mentions is not None:
        return record
    source = pipeline_input(nlp, record)
    found = finder.find(nlp.make_doc(source) if isinstance(source, str) else source)
    mentions = tuple(dict.fromkeys(mention for _, mention in found))
    labels = replace(labels, mentions=mentions, partial=True)
    return replace(record, supervision=labels, doc_bytes=None)


def _set_entities(doc: Doc, labels: Supervision) -> list[tuple[GoldSpan, str]]:
    """Of overlapping spans the longest wins, then the earliest; mentions take what is left.

    The tokens of a lost span, or of a name with two labels, are unknown.
    """
    entities, failures = [], []
    taken, unknown = np.zeros((2, len(doc)), dtype=bool)
    readings = Counter(span[:2] for span in labels.placed)
    for spans, given in (labels.spans or (), True), (labels.placed, False):
        for gold in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
            label, kb_id = gold.label or UNLABELLED, gold.kb_id or ""
            span = doc.char_span(gold.start, gold.end, label, kb_id, alignment_mode="expand")
            assert span is not None, "a validated span holds part of a token"
            tokens = slice(span.start, span.end)
            aligned = (span.start_char, span.end_char) == (gold.start, gold.end)
            if not aligned or taken[tokens].any():
                if given:
                    failures.append((gold, OVERLAPPING if aligned else MISALIGNED))
                unknown[tokens] |= ~taken[tokens]
                continue
            taken[tokens], unknown[tokens] = True, not given and readings[gold[:2]] > 1
            if not unknown[span.start]:
                entities.append(span)
    missing = [Span(doc, i, i + 1) for i in np.flatnonzero(unknown).tolist()]
    doc.set_ents(entities, missing=missing, default="missing" if labels.partial else "outside")
    return sorted(failures, key=lambda failure: failure[0].start)
