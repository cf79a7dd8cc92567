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
    def answers(self) -> "list[Answer]":
        return [answer for result in self._results for answer in result.answers]

    @property
    def query(self) -> "Query | None":
        """The query behind the answers. In merged Docs, ask the span of one question."""
        results = self._results
        return results[0].query if len(results) == 1 else None

    @property
    def reason(self) -> str | None:
        """Why a question got no answers."""
        results = self._results
        return results[0].reason if len(results) == 1 else None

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
        }
        return {name: value for name, value in fields.items() if value is not None}

    @property
    def _mention(self) -> dict[str, Any]:
        return _data(self.doc).get(("._.", MENTION, self.start, self.end), {})

    @property
    def _results(self) -> "list[Result]":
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
        keys = (key for key in data if isinstance(key, tuple) and key[:2] == ("._.", kind))
        inside = sorted(key for key in keys if self.start <= key[2] and key[3] <= self.end)
        return [(key[2], data[key]) for key in inside]


def _shifted(mentions: Iterable[Any], offset: int) -> tuple[Mention, ...]:
    return tuple(Mention(start + offset, end + offset, *rest) for start, end, *rest in mentions)


def view_doc(doc: Doc) -> View:
    return View(doc, 0, _end_of(doc))


def view_span(span: Span) -> View:
    return View(span.doc, span.start_char, span.end_char)


Doc.set_extension("mmrn", getter=view_doc, force=True)
Span.set_extension("mmrn", getter=view_span, force=True)
