"""A pipeline's predictions as corpus lines, which can be corrected and trained on."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..extension import view_doc, view_span
from ..workers import map_in_processes
from .examples import pipeline_input
from .records import GoldSpan, Record

# What the input says of a text must not pass for a prediction, nor change how one is read back.
_REPLACED_FIELDS = frozenset(
    {"spans", "mentions", "entities", "answers", "graph", "label", "triples"}
    | {"partial", "feedback", "answer", "_view_id"}
)
# These are no labels, so the input's own go only where a prediction takes their place.
_ANSWER_FIELDS = frozenset({"query", "confidence", "reason"})

# A chunk is closed at this size, so that long texts take no more memory than short ones.
CHUNK_CHARACTERS = 200_000
# spaCy keeps every word that it meets. Past this many, new ones last only for their chunk.
KEPT_WORDS = 50_000


def predict_lines(
    nlp: Language, records: Iterable[Record], *, n_process: int = 1, batch_size: int | None = None
) -> Iterator[dict[str, Any]]:
    """Stream a line for each record: its own fields less its labels, and the predictions."""
    chunks = _chunks(records, batch_size or nlp.batch_size)
    for lines in map_in_processes(partial(_predict_chunk, nlp), chunks, n_process):
        yield from lines


def _chunks(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    chunk, characters = [], 0
    for record in records:
        chunk.append(record)
        characters += len(record.text)
        if len(chunk) >= size or characters >= CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _predict_chunk(nlp: Language, records: list[Record]) -> list[dict[str, Any]]:
    finds_entities = any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)
    writers = [pipe.corpus_fields for _, pipe in nlp.pipeline if hasattr(pipe, "corpus_fields")]
    lines = []
    # Not from the start, as the tokenizer fills its cache only outside a zone.
    with nlp.memory_zone() if len(nlp.vocab) > KEPT_WORDS else nullcontext():
        docs = nlp.pipe(
            [pipeline_input(nlp, record) for record in records], batch_size=len(records)
        )
        for doc, record in zip(docs, records, strict=True):
            answered = _answer_fields(doc)
            replaced = _REPLACED_FIELDS | _ANSWER_FIELDS if answered else _REPLACED_FIELDS
            line = {k: v for k, v in record.fields.items() if k not in replaced}
            line["text"] = record.text
            if finds_entities or doc.ents:
                line["spans"] = [span_fields(entity) for entity in doc.ents]
            if record.supervision.turns is not None:
                line["turns"] = list(map(_without_topic, record.fields.get("turns", ())))
            if (triples := view_doc(doc).triple_fields) is not None:
                line["triples"] = triples
            if doc.cats:
                line |= {"label": max(doc.cats, key=doc.cats.__getitem__), "cats": dict(doc.cats)}
            for write in writers:
                line |= write(doc, record.supervision, line)
            lines.append(line | answered)
    return lines


def _without_topic(turn: Any) -> dict[str, Any]:
    fields = turn if isinstance(turn, dict) else {"text": turn}
    return {key: value for key, value in fields.items() if key != "topic"}


def topics_at(segments: Sequence[Sequence[Any]], places: Iterable[int]) -> list[str | None]:
    """The topic at each place, given (start, end, topic) for each segment in order."""
    starts = [segment[0] for segment in segments]
    latest = ((bisect_right(starts, place) - 1, place) for place in places)
    return [segments[n][2] if n >= 0 and place < segments[n][1] else None for n, place in latest]


def turn_topics(doc: Doc, spans_key: str, turns: Iterable[GoldSpan]) -> list[str | None]:
    segments = [(s.start_char, s.end_char, s.label_) for s in doc.spans.get(spans_key, ())]
    return topics_at(segments, (turn.start for turn in turns))


def span_fields(span: Span) -> dict[str, Any]:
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
