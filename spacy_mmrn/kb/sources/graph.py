"""RDF triples to entities, names, types and facts; and the reader of N-Triples and Turtle."""

import codecs
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np
import pyarrow.compute as pc
import pyoxigraph as ox

from ...errors import InputError, MmrnError
from ...files import format_suffix, open_binary
from ..draft import Draft, strings
from ..literals import Kind, parse_literal
from ..problems import SHOWN, Problems
from ..rdf import ALT_LABEL, BASE, BLANK, COMMENT, FORMATS, LABEL, TYPE, XSD
from .folder import put_nodes

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_SCHEMA = ("http://schema.org/", "https://schema.org/")
LABELS = (
    LABEL,
    f"{_SKOS}prefLabel",
    *(f"{s}name" for s in _SCHEMA),
    "http://xmlns.com/foaf/0.1/name",
)
ALT_LABELS = (ALT_LABEL, f"{_SKOS}hiddenLabel", *(f"{s}alternateName" for s in _SCHEMA))
DESCRIPTIONS = (
    *(COMMENT, f"{_SKOS}definition", "http://purl.org/dc/terms/description"),
    *(f"{s}description" for s in _SCHEMA),
)
ANNOTATIONS = frozenset(LABELS + ALT_LABELS + DESCRIPTIONS)
# In Wikidata, a property's label is on an entity that points to the predicate with this.
DIRECT_CLAIM = "http://wikiba.se/ontology#directClaim"
_NUMBER_TYPES = re.compile(r"decimal|double|float|.*([iI]nt(eger)?|[lL]ong|[sS]hort|[bB]yte)")
_DATE_TYPES = {"date", "dateTime", "dateTimeStamp", "gYear", "gYearMonth"}
_TRUTH = {"0": "false", "1": "true"}
_OWN_IRI = re.compile(f"{BASE}(?:entity|relation|type):")


class Value(NamedTuple):
    """A literal. `tag` is a datatype's IRI, or @ and a language."""

    text: str
    tag: str


# A subject or object that is a string is an IRI, or BLANK and a label.
Statement = tuple[str, str, str | Value]


@dataclass(frozen=True)
class RdfOptions:
    """With `relations`, only those predicates become facts."""

    language: str = "en"
    type_relation: str = TYPE
    relations: Sequence[str] = ()
    unlabelled_mediators: bool = False


class Graph:
    """Collects statements, from any number of files, for one draft."""

    def __init__(self, draft: Draft, options: RdfOptions) -> None:
        self.draft, self.options = draft, options
        self._chosen = frozenset(options.relations)
        self._nodes: dict[str, int] = {}
        self._predicates: dict[str, int] = {}
        self._facts = array("i")
        self._typings: list[tuple[str, str]] = []
        self._texts: dict[str, list[tuple[str, Value]]] = defaultdict(list)
        self._values: dict[Value, int] = {}
        self._described_by: dict[str, str] = {}

    def add_all(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            self._add(*statement)

    def _add(self, subject: str, predicate: str, target: str | Value) -> None:
        if isinstance(target, Value):
            if predicate in ANNOTATIONS:
                if target.text.strip():
                    self._texts[subject].append((predicate, target))
                return
        elif predicate == self.options.type_relation:
            if not target.startswith(BLANK):
                self._typings.append((subject, target))
            return
        elif predicate == DIRECT_CLAIM:
            self._described_by[target] = subject
            return
        if not self._chosen or predicate in self._chosen:
            nodes, predicates = self._nodes, self._predicates
            source = nodes.setdefault(subject, len(nodes))
            end = (
                self._literal(target)
                if isinstance(target, Value)
                else nodes.setdefault(target, len(nodes))
            )
            self._facts.extend((source, predicates.setdefault(predicate, len(predicates)), end))

    def _literal(self, value: Value) -> int:
        if value not in self._values:
            datatype = value.tag.removeprefix(XSD)
            kind = Kind.DATE if datatype in _DATE_TYPES else Kind.TEXT
            if value.tag.startswith(XSD) and _NUMBER_TYPES.fullmatch(datatype):
                kind = Kind.NUMBER
            term = f"{value.text}^^{value.tag}"
            text = _TRUTH.get(value.text, value.text) if datatype == "boolean" else value.text
            self._values[value] = self.draft.literal(parse_literal(text, kind), term)
        return self._values[value]

    def finish(self) -> None:
        draft, nodes = self.draft, self._nodes
        schema = {*self._predicates, *self._described_by.values(), *(t for _, t in self._typings)}
        for term in [*(subject for subject, _ in self._typings), *self._texts]:
            if term not in schema:
                nodes.setdefault(term, len(nodes))
        if not nodes:
            return
        draft.listed = True
        first = _first_free_blank(draft)
        fresh = (f"{BLANK}b{first + number}" for number in range(len(nodes)))
        ids = [
            new if term.startswith(BLANK) else _id(term)
            for term, new in zip(nodes, fresh, strict=True)
        ]
        descriptions = [self._best(term, DESCRIPTIONS) for term in nodes]
        names = [self._name(term, id) for term, id in zip(nodes, ids, strict=True)]
        guessed = np.array([not self._has_label(term) for term in nodes])
        numbers = put_nodes(draft, strings(ids), strings(names), strings(descriptions), guessed)
        names = draft.names.take(numbers).to_pylist()
        subjects, predicates, objects = np.frombuffer(self._facts, np.int32).reshape(-1, 3).T
        relations = self._number(draft.relations, list(self._predicates))[predicates]
        objects = np.where(objects < 0, objects, numbers[np.maximum(objects, 0)])
        draft.triples.append((numbers[subjects], relations, objects))
        typings = [(nodes[subject], type) for subject, type in self._typings if subject in nodes]
        types = self._number(draft.types, [type for _, type in typings])
        draft.typings.append((numbers[[node for node, _ in typings]], types))
        aliases = [
            (text, node)
            for term, node in nodes.items()
            for text in self._aliases(term, names[node])
        ]
        owners = numbers[[node for _, node in aliases]]
        draft.aliases.append(
            (strings([text for text, _ in aliases]), owners, np.zeros(len(owners), np.float32))
        )
        if draft.rdf is None and not all(map(_OWN_IRI.match, nodes)):
            label = self._commonest_label() if self.options.unlabelled_mediators else ""
            draft.rdf = {"type": self.options.type_relation, "label": label}

    def _number(self, vocabulary: Any, terms: list[str]) -> np.ndarray:
        for term in dict.fromkeys(terms):
            label = self._best(self._described_by.get(term, term), LABELS)
            if label or _id(term) not in vocabulary.names:
                vocabulary.names[_id(term)] = label or _local_name(term)
        return vocabulary.number(strings(list(map(_id, terms))))

    def _name(self, term: str, id: str) -> str:
        unnamed = self.options.unlabelled_mediators or term.startswith(BLANK) or id != term
        return self._best(term, LABELS + ALT_LABELS) or ("" if unnamed else _local_name(term))

    def _has_label(self, term: str) -> bool:
        """Whether it has one good enough to replace an earlier name."""
        texts = self._texts.get(term, ())
        return any(predicate in LABELS and self._foreignness(text) < 2 for predicate, text in texts)

    def _foreignness(self, value: Value) -> int:
        """0 in the chosen language, 1 with no language, 2 in another."""
        if not value.tag.startswith("@"):
            return 1
        return 0 if f"{value.tag}-".lower().startswith(f"@{self.options.language}-".lower()) else 2

    def _best(self, term: str, predicates: Sequence[str]) -> str:
        options = (
            (self._foreignness(value), predicates.index(predicate), value.text)
            for predicate, value in self._texts.get(term, ())
            if predicate in predicates
        )
        return min(options, default=(0, 0, ""))[2]

    def _aliases(self, term: str, name: str) -> Iterator[str]:
        for predicate, value in self._texts.get(term, ()):
            if (
                predicate not in DESCRIPTIONS
                and value.text != name
                and self._foreignness(value) < 2
            ):
                yield value.text

    def _commonest_label(self) -> str:
        used = [predicate for texts in self._texts.values() for predicate, _ in texts]
        return max(LABELS, key=used.count)


def _first_free_blank(draft: Draft) -> int:
    taken = draft.ids.filter(pc.match_substring_regex(draft.ids, f"^{BLANK}b[0-9]{{1,18}}$"))
    numbers = pc.utf8_slice_codeunits(taken, len(BLANK) + 1).cast("int64")
    return max(len(draft.ids), (pc.max(numbers).as_py() or -1) + 1)


def _id(term: str) -> str:
    """An IRI is its own id, unless the export made it from one."""
    own = _OWN_IRI.match(term)
    return unquote(term[own.end() :]) if own else term


def _local_name(term: str) -> str:
    if _OWN_IRI.match(term):
        return _id(term)
    last = re.split(r"[/#]" if "/" in term else ":", term.rstrip("/#"))[-1]
    return unquote(last).replace("_", " ").strip() or term


def read_rdf(path: Path, problems: Problems) -> Iterator[Statement]:
    def term(node: Any) -> Any:
        if isinstance(node, ox.Literal):
            return Value(node.value, f"@{node.language}" if node.language else node.datatype.value)
        if isinstance(node, ox.BlankNode):
            return f"{BLANK}{path}:{node.value}"  # a label means nothing outside its file
        return node.value

    errors = 0
    with open_binary(path) as stream:
        if stream.peek(3).startswith(codecs.BOM_UTF8):
            stream.read(3)
        base = f"file:///{quote(path.name)}"
        quads = ox.parse(stream, FORMATS[format_suffix(path)], base_iri=base)
        while errors < SHOWN or problems.skip:
            try:
                for quad in quads:
                    if not isinstance(quad.object, ox.Triple):
                        yield term(quad.subject), quad.predicate.value, term(quad.object)
                break
            except SyntaxError as error:
                errors += 1
                if errors <= SHOWN:
                    problems.add(InputError(error.msg.split(": ", 1)[-1][:300], path, error.lineno))
    if errors > SHOWN:
        problems.add(MmrnError(f"{path}: and {errors - SHOWN:,} more like these"))
