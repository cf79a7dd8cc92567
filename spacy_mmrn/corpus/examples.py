"""Turning records into spaCy Examples, and reading their supervision back."""

from collections.abc import Mapping, Sequence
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


def make_doc(nlp: Language, record: Record) -> Doc:
    """A Doc with no labels, on the corpus's own tokens and sentences where it has them."""
    if len(record.text) > nlp.max_length:
        raise record.error(
            f"the text has {len(record.text):,} characters, and the pipeline takes "
            f"{nlp.max_length:,}; split it"
        )
    if record.words is None or record.spaces is None:
        return nlp.make_doc(record.text)
    doc = Doc(nlp.vocab, list(record.words), list(record.spaces))
    if record.sentence_starts is not None:
        doc.from_array(["SENT_START"], np.where(record.sentence_starts, 1, -1).astype("uint64"))
    return doc


def make_example(
    nlp: Language, record: Record | Mapping[str, Any], *, lost: list[LostSpan] | None = None
) -> Example:
    """Make an Example from a record, or from a dict in the corpus format.

    Both Docs have the same tokens. Spans that can't be entities of the reference stay in
    `supervision(example)`, and are appended to `lost`.
    """
    if not isinstance(record, Record):
        record = parse_record(record)
    predicted = make_doc(nlp, record)
    if record.doc is not None:
        return Example(predicted, Doc(nlp.vocab).from_bytes(record.doc.to_bytes()))
    reference = predicted.copy()
    reference.user_data[SUPERVISION_KEY] = record.supervision.to_json()
    if record.supervision.spans is not None:
        failures = _set_entities(reference, record.supervision.spans, record.supervision.partial)
        if lost is not None:
            lost.extend(
                LostSpan(record.place, span, record.text[span.start : span.end], reason)
                for span, reason in failures
            )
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
