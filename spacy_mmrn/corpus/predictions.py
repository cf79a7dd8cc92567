"""A pipeline's predictions as corpus lines, which can be corrected and trained on."""

from collections.abc import Iterable, Iterator
from itertools import tee
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..extension import view_doc, view_span
from .examples import pipeline_input
from .records import Record

# What the input says of a text must not pass for a prediction, nor change how one is read back.
_REPLACED_FIELDS = frozenset(
    {"spans", "mentions", "entities", "answers", "graph", "label", "triples"}
    | {"partial", "feedback", "answer", "_view_id", "query", "confidence", "reason"}
)


def predict_lines(
    nlp: Language, records: Iterable[Record], *, n_process: int = 1, batch_size: int | None = None
) -> Iterator[dict[str, Any]]:
    """Stream a line for each record: its own fields less its labels, and the predictions."""
    finds_entities = any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)
    ahead, behind = tee(records)
    inputs = (pipeline_input(nlp, record) for record in ahead)
    docs = nlp.pipe(inputs, n_process=n_process, batch_size=batch_size)
    for doc, record in zip(docs, behind, strict=True):
        line = {key: value for key, value in record.fields.items() if key not in _REPLACED_FIELDS}
        line["text"] = record.text
        if finds_entities or doc.ents:
            line["spans"] = [_span_fields(entity) for entity in doc.ents]
        yield line | _answer_fields(doc)


def _span_fields(span: Span) -> dict[str, Any]:
    fields = {
        "start": span.start_char,
        "end": span.end_char,
        "label": span.label_,
        "kb_id": span.kb_id_ or None,
        "confidence": view_span(span).confidence,
    }
    return {key: value for key, value in fields.items() if value is not None}


def _answer_fields(doc: Doc) -> dict[str, Any]:
    view = view_doc(doc)
    query, reason = view.query, view.reason
    fields: dict[str, Any] = {}
    if query or reason:
        fields["answers"] = [answer.id for answer in view.answers]
    if query:
        fields |= {"query": query.sparql, "confidence": query.confidence}
    return fields | {"reason": reason} if reason else fields
