"""Turning records into spaCy Examples, and reading their supervision back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from .docbin import doc_supervision
from .fields import parse_record
from .records import SUPERVISION_KEY, UNLABELLED, GoldSpan, Record, Supervision

MISALIGNED = "is off token boundaries"
OVERLAPPING = "overlaps a longer or earlier span"


class LostSpan(NamedTuple):
    """A span that a Doc can't hold as an entity."""

    place: str
    span: GoldSpan
    text: str
    reason: str

    def __str__(self) -> str:
        return f"{self.place}: {self.span.start}-{self.span.end} {self.text!r:.80} {self.reason}"


def supervision(example: Example) -> Supervision:
    """What is known of an example: its corpus line's labels, else its reference's entities."""
    return doc_supervision(example.reference)


def pipeline_input(nlp: Language, record: Record) -> str | Doc:
    """The text or, where the corpus has its own tokens and sentences, an unlabelled Doc."""
    if len(record.text) > nlp.max_length:
        raise record.error(
            f"the text has {len(record.text):,} characters, and the pipeline takes "
            f"{nlp.max_length:,}; split it"
        )
    if record.words is None or record.spaces is None:
        return record.text
    doc = Doc(nlp.vocab, list(record.words), list(record.spaces))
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
    reference = predicted.copy()
    reference.user_data[SUPERVISION_KEY] = record.supervision.to_json()
    if record.supervision.spans is not None:
        failures = _set_entities(reference, record.supervision.spans, record.supervision.partial)
        if on_lost is not None:
            for span, reason in failures:
                on_lost(LostSpan(record.place, span, record.text[span.start : span.end], reason))
    return Example(predicted, reference)


def _set_entities(doc: Doc, spans: Sequence[GoldSpan], partial: bool) -> list[tuple[GoldSpan, str]]:
    """The longest of overlapping spans wins, then the earliest. Lost spans' tokens are unknown."""
    entities, failures = [], []
    taken, unknown = np.zeros((2, len(doc)), dtype=bool)
    for gold in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        label, kb_id = gold.label or UNLABELLED, gold.kb_id or ""
        span = doc.char_span(gold.start, gold.end, label, kb_id, alignment_mode="expand")
        assert span is not None, "a validated span holds part of a token"
        tokens = slice(span.start, span.end)
        aligned = (span.start_char, span.end_char) == (gold.start, gold.end)
        if aligned and not taken[tokens].any():
            entities.append(span)
            taken[tokens] = True
        else:
            failures.append((gold, OVERLAPPING if aligned else MISALIGNED))
            unknown[tokens] = True
    missing = [Span(doc, i, i + 1) for i in np.flatnonzero(unknown & ~taken).tolist()]
    doc.set_ents(entities, missing=missing, default="missing" if partial else "outside")
    return sorted(failures, key=lambda failure: failure[0].start)
