"""`doc._.mmrn` and `span._.mmrn`: a typed view of what the components stored on a Doc.

The data is plain, and keyed in `doc.user_data` by character offsets as span extensions are, since
`Doc.from_docs` and `Span.as_doc` move only such keys. Offsets within a value are relative.
"""

import heapq
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from spacy.tokens import Doc, Span

if TYPE_CHECKING:
    from .kb.results import Answer, Query, Result

# The kinds of record. The number is the version of the stored format.
MENTION = "mmrn/1/mention"  # {"confidence": p, "candidates"?: [[id, name, score], ...]}
ANALYSES = "mmrn/1/analyses"  # [[score, [[start, end, label, kb_id], ...]], ...]
QUESTION = "mmrn/1/question"  # what `kb.results.Result` reads
TRIPLES = "mmrn/1/triples"  # {component: [[start, end, relation, start, end, confidence], ...]}


def store(doc: Doc, kind: str, value: Any, start: int = 0, end: int | None = None) -> None:
    """Keep plain data about the characters from `start` to `end`, by default the whole Doc."""
    _data(doc)["._.", kind, start, _end_of(doc) if end is None else end] = value


def store_analyses(doc: Doc, analyses: Iterable[tuple[float, Iterable[Span]]]) -> None:
    """Keep a Doc's best readings, best first: each one's score below the best, and its spans."""
    rows = [
        [
            score,
            sorted([span.start_char, span.end_char, span.label_, span.kb_id_] for span in spans),
        ]
        for score, spans in analyses
    ]
    store(doc, ANALYSES, rows)


def store_triples(doc: Doc, component: str, triples: Iterable[Triple]) -> None:
    """Keep one component's triples, beside those of others."""
    rows = [
        [head.start_char, head.end_char, relation, tail.start_char, tail.end_char, confidence]
        for head, relation, tail, confidence in triples
    ]
    store(doc, TRIPLES, _data(doc).get(("._.", TRIPLES, 0, _end_of(doc)), {}) | {component: rows})


def _data(doc: Doc) -> dict[Any, Any]:
    return doc.user_data  # spaCy types its keys as strings, yet its own are tuples


def _end_of(doc: Doc) -> int:
    return doc[-1].idx + len(doc[-1]) if len(doc) else 0


class Mention(NamedTuple):
    start: int  # in characters
    end: int
    label: str
    kb_id: str


class Candidate(NamedTuple):
    id: str
    name: str
    score: float


class Triple(NamedTuple):
    head: Span
    relation: str
    tail: Span
    confidence: float


@dataclass(frozen=True)
class Analysis:
    """One reading of a text. The best scores 0, and the others less."""

    score: float
    mentions: tuple[Mention, ...]


@dataclass(frozen=True)
class View:
    doc: Doc
    start: int
    end: int

    @property
    def confidence(self) -> float | None:
        """How likely this entity, or the answer to this question, is to be right."""
        query = None if self._mention else self.query
        return self._mention.get("confidence") if query is None else query.confidence

    @property
    def candidates(self) -> list[Candidate]:
        """The entities that the linker weighed for this mention, best first."""
        return [Candidate(*row) for row in self._mention.get("candidates", ())]

    @property
    def analyses(self) -> list[Analysis]:
        """The `k_best` readings, best first. Those of merged Docs are combined."""
        records = self._within(ANALYSES)
        combined = [Analysis(0.0, ())] if records else []
        k = max((len(rows) for _, rows in records), default=0)
        for offset, rows in records:
            extended = (
                Analysis(before.score + score, before.mentions + _shifted(mentions, offset))
                for before in combined
                for score, mentions in rows
            )
            combined = heapq.nlargest(k, extended, key=lambda analysis: analysis.score)
        return combined

    @property
    def answers(self) -> list[Answer]:
        return [answer for result in self._results for answer in result.answers]

    @property
    def query(self) -> Query | None:
        """The query behind the answers. In merged Docs, ask the span of one question."""
        results = self._results
        return results[0].query if len(results) == 1 else None

    @property
    def reason(self) -> str | None:
        """Why a question got no answers."""
        results = self._results
        return results[0].reason if len(results) == 1 else None

    @property
    def triples(self) -> list[Triple]:
        """The relations whose arguments both lie here."""

        def span(start: int, end: int) -> Any:
            return self.doc.char_span(start, end, alignment_mode="expand")

        return [
            Triple(span(at + a, at + b), relation, span(at + c, at + d), confidence)
            for at, _, stored in _records(self.doc, TRIPLES)
            for rows in stored.values()
            for a, b, relation, c, d, confidence in rows
            if self.start <= at + min(a, c) and at + max(b, d) <= self.end
        ]

    @property
    def triple_fields(self) -> list[dict[str, Any]] | None:
        """The triples as a corpus line has them, or None if no component looked for any."""
        if not (triples := self.triples) and not self._within(TRIPLES):
            return None
        return [
            {"head": head.text, "relation": relation, "tail": tail.text, "confidence": confidence}
            | {"head_span": {"start": head.start_char, "end": head.end_char}}
            | {"tail_span": {"start": tail.start_char, "end": tail.end_char}}
            for head, relation, tail, confidence in triples
        ]

    def to_dict(self) -> dict[str, Any]:
        """Everything that was stored here, ready for JSON."""
        query = self.query
        fields = {
            "confidence": self.confidence,
            "candidates": [candidate._asdict() for candidate in self.candidates] or None,
            "analyses": [
                asdict(analysis) | {"mentions": [row._asdict() for row in analysis.mentions]}
                for analysis in self.analyses
            ]
            or None,
            "answers": [{"id": answer.id, "name": answer.name} for answer in self.answers]
            if self._results
            else None,
            "query": None if query is None else query.to_dict(),
            "reason": self.reason,
            "triples": self.triple_fields,
        }
        return {name: value for name, value in fields.items() if value is not None}

    @property
    def _mention(self) -> dict[str, Any]:
        return _data(self.doc).get(("._.", MENTION, self.start, self.end), {})

    @property
    def _results(self) -> list[Result]:
        records = self._within(QUESTION)
        if not records:
            return []
        from .kb.results import Result

        return [Result(data) for _, data in records]

    def _within(self, kind: str) -> list[tuple[int, Any]]:
        """The start and value of each record that lies wholly inside the view, in order."""
        data = _data(self.doc)
        if ("._.", kind, self.start, self.end) in data:
            return [(self.start, data["._.", kind, self.start, self.end])]
        records = _records(self.doc, kind)
        return [(at, value) for at, end, value in records if self.start <= at and end <= self.end]


def _records(doc: Doc, kind: str) -> list[tuple[int, int, Any]]:
    """Start, end and value, in order. After `Span.as_doc`, some reach beyond the Doc."""
    data = _data(doc)
    keys = sorted(key for key in data if isinstance(key, tuple) and key[:2] == ("._.", kind))
    return [(key[2], key[3], data[key]) for key in keys]


def _shifted(mentions: Iterable[Any], offset: int) -> tuple[Mention, ...]:
    return tuple(Mention(start + offset, end + offset, *rest) for start, end, *rest in mentions)


def view_doc(doc: Doc) -> View:
    return View(doc, 0, _end_of(doc))


def view_span(span: Span) -> View:
    return View(span.doc, span.start_char, span.end_char)


Doc.set_extension("mmrn", getter=view_doc, force=True)
Span.set_extension("mmrn", getter=view_span, force=True)
