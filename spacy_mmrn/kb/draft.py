"""A knowledge base while it is put together: numbered, but not yet sorted or indexed."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import MmrnError
from ..jit import kernel
from ..tables import STRING, filled
from .literals import Kind, Literal
from .storage import Arrays, digest_of, to_arrow
from .store import KnowledgeBase

MAX_SIZE = 2**31 - 1


def strings(values: Any = ()) -> pa.Array:
    return pa.array(values, STRING)


def blanks(size: int) -> pa.Array:
    return pa.repeat(pa.scalar("", STRING), size)


def positions(values: pa.Array, among: pa.Array) -> np.ndarray:
    """Where each value first stands among the others, or -1."""
    return pc.index_in(values, value_set=among).fill_null(-1).to_numpy().copy()


class Vocabulary:
    """Numbers the relations, or the types, in the order met."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.names: dict[str, str] = {}  # where a name is not the id

    def number(self, ids: pa.Array) -> np.ndarray:
        encoded = pc.dictionary_encode(ids)
        known = self.numbers
        numbers = [known.setdefault(id, len(known)) for id in encoded.dictionary.to_pylist()]
        return np.array(numbers, np.int32)[encoded.indices.to_numpy()]

    def arrays(self, kind: str) -> Arrays:
        names = [self.names.get(id, id) for id in self.numbers]
        return {f"{kind}_ids": strings(list(self.numbers)), f"{kind}_names": strings(names)}


class Draft:
    """Starts empty, or from `base`. In a triple, an object below zero is the literal ~object."""

    def __init__(self, base: KnowledgeBase | None = None) -> None:
        none = np.zeros(0, np.int32)
        self.ids, self.names, self.descriptions = strings(), strings(), strings()
        self.relations, self.types = Vocabulary(), Vocabulary()
        self.triples: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = [(none, none, none)]
        self.typings: list[tuple[np.ndarray, np.ndarray]] = [(none, none)]
        self.aliases = [(strings(), none, np.zeros(0, np.float32))]
        self.rdf: dict[str, str] | None = None  # set when ids are IRIs: the source's predicates
        self.listed = False  # whether entities are listed; if not, a new id is its own name
        self._literals: dict[tuple[int, str], int] = {}
        self._values: list[float] = []
        self._terms: list[str] = []
        self._other_terms: dict[int, dict[str, None]] = defaultdict(dict)
        self.held_kinds: dict[str, Kind] = {}  # what each relation of `base` mostly leads to
        self._seen = dict(base.seen) if base is not None else {}
        if base is not None:
            self._copy(base)

    def _copy(self, kb: KnowledgeBase) -> None:
        size = kb.n_entities
        self.add_nodes(kb.ids.array[:size], kb.names.array[:size], kb.descriptions.array[:size])
        for vocabulary, ids, names in (
            (self.relations, kb.relation_ids, kb.relation_names),
            (self.types, kb.type_ids, kb.type_names),
        ):
            vocabulary.number(ids.array)
            vocabulary.names.update(zip(ids, names, strict=True))
        for node, term in enumerate(kb.literal_terms, start=size):
            literal = Literal(Kind(kb.kinds[node]), kb.ids[node], kb.values[node])
            for each in (term, *kb.other_terms(node)):
                self.literal(literal, each)
        counts = zip(kb.relation_ids, kb.relation_kinds, strict=True)
        self.held_kinds = {id: Kind(int(row.argmax())) for id, row in counts if row.any()}
        subjects, relations, objects = kb.triples()
        self.triples.append(
            (subjects, relations, np.where(objects < size, objects, ~(objects - size)))
        )
        self.typings.append((np.repeat(np.arange(len(kb)), np.diff(kb.type_offsets)), kb.types))
        self.aliases.append((kb.aliases.array, kb.alias_nodes, kb.alias_counts))
        self.rdf = kb.meta["rdf"]
        self.listed = not self.ids.equals(self.names)

    def add_nodes(
        self, ids: pa.Array, names: pa.Array, descriptions: pa.Array | None = None
    ) -> None:
        descriptions = blanks(len(ids)) if descriptions is None else descriptions
        self.ids = pa.concat_arrays([self.ids, ids])
        self.names = pa.concat_arrays([self.names, names])
        self.descriptions = pa.concat_arrays([self.descriptions, descriptions])

    def literal(self, literal: Literal, term: str = "") -> int:
        """The object that stands for a literal. `term` is how an RDF source wrote it."""
        number = self._literals.setdefault((literal.kind, literal.text), len(self._literals))
        if number == len(self._values):
            self._values.append(literal.value)
            self._terms.append(term)
        elif term and term != self._terms[number]:
            self._other_terms[number][term] = None
        return ~number

    def set_cells(self, nodes: np.ndarray, relation: str, objects: np.ndarray) -> None:
        """Give each node one object of a relation, in place of those that it had."""
        known = relation in self.relations.numbers
        number = self.relations.number(strings([relation]))
        for at, part in enumerate(self.triples if known else ()):
            replaced = part[1] == number
            if replaced.any():
                replaced[replaced] = np.isin(part[0][replaced], nodes)
                self.triples[at] = part[0][~replaced], part[1][~replaced], part[2][~replaced]
        self.triples.append((nodes, np.repeat(number, len(nodes)), objects))

    def finish(self) -> KnowledgeBase:
        pa.default_memory_pool().release_unused()  # of the tables that were read
        size = len(self.ids) + len(self._literals)
        if max(size, 2 * sum(len(part[0]) for part in self.triples)) > MAX_SIZE:
            raise MmrnError("a knowledge base holds at most 2 billion nodes and 1 billion triples")
        texts = strings([text for _, text in self._literals])
        kinds = np.concatenate(
            [
                np.where(filled(self.names), Kind.ENTITY, Kind.MEDIATOR),
                [k for k, _ in self._literals],
            ]
        ).astype(np.uint8)
        numbers = {
            "kinds": kinds,
            "values": np.concatenate([np.full(len(self.ids), np.nan), self._values]),
            **self._sort_edges(kinds),
            **self._sort_types(size),
        }
        arrays = {
            "ids": pa.concat_arrays([self.ids, texts]),
            "names": pa.concat_arrays([self.names, texts]),
            "descriptions": pa.concat_arrays([self.descriptions, blanks(len(texts))]),
            "literal_terms": strings(self._terms),
            **self.relations.arrays("relation"),
            **self.types.arrays("type"),
            **self._merge_aliases(),
            **{name: to_arrow(array) for name, array in numbers.items()},
        }
        if self._other_terms:
            others = (self._other_terms.get(number) for number in range(len(self._terms)))
            arrays["other_terms"] = strings(json.dumps([*each]) if each else "" for each in others)
        meta: dict[str, Any] = {"n_entities": len(self.ids), "rdf": self.rdf}
        kb = KnowledgeBase(arrays, {**meta, "digest": digest_of(arrays, meta)})
        kb.seen.update(self._seen)
        return kb

    def _sort_edges(self, kinds: np.ndarray) -> dict[str, np.ndarray]:
        subjects, relations, objects = map(np.concatenate, zip(*self.triples, strict=True))
        objects = np.where(objects < 0, len(self.ids) + ~objects, objects)
        offsets, labels, targets = _adjacency(
            len(kinds),
            np.concatenate([subjects, objects], dtype=np.int32),
            np.concatenate([2 * relations, 2 * relations + 1], dtype=np.int32),
            np.concatenate([objects, subjects], dtype=np.int32),
        )
        forward = labels % 2 == 0
        cells = labels[forward] // 2 * len(Kind) + kinds[targets[forward]]
        counts = np.bincount(cells, minlength=len(self.relations.numbers) * len(Kind))
        return {
            "offsets": offsets,
            "relations": labels,
            "targets": targets,
            "relation_kinds": counts,
        }

    def _sort_types(self, size: int) -> dict[str, np.ndarray]:
        nodes, types = (np.concatenate(c, dtype=np.int32) for c in zip(*self.typings, strict=True))
        type_offsets, _, own = _adjacency(size, nodes, types * 0, types)
        member_offsets, _, members = _adjacency(len(self.types.numbers), types, types * 0, nodes)
        return {
            "type_offsets": type_offsets,
            "types": own,
            "member_offsets": member_offsets,
            "members": members,
        }

    def _merge_aliases(self) -> Arrays:
        texts, nodes, counts = zip(*self.aliases, strict=True)
        encoded = pc.dictionary_encode(pa.concat_arrays(texts))
        pairs = np.concatenate(nodes, dtype=np.int64) << 32 | encoded.indices.to_numpy()
        pairs, rows = np.unique(pairs, return_inverse=True)
        totals = np.bincount(rows, np.concatenate(counts), len(pairs))
        return {
            "aliases": encoded.dictionary.take(pairs & 0xFFFFFFFF),
            "alias_nodes": to_arrow((pairs >> 32).astype(np.int32)),
            "alias_counts": to_arrow(totals.astype(np.float32)),
        }


def _adjacency(
    size: int, sources: np.ndarray, labels: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Group edges by source, sorted and without repeats."""
    offsets = np.zeros(size + 1, np.int64)
    np.cumsum(np.bincount(sources, minlength=size), out=offsets[1:])
    edges = _group_edges(offsets, sources, labels, targets)
    return offsets, (edges >> 32).astype(np.int32), edges.astype(np.int32)


@kernel
def _group_edges(
    offsets: np.ndarray, sources: np.ndarray, labels: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Each edge as label << 32 | target. `offsets` is corrected for the repeats dropped."""
    edges, free = np.empty(len(sources), np.int64), offsets[:-1].copy()
    for edge in range(len(sources)):
        edges[free[sources[edge]]] = np.int64(labels[edge]) << 32 | targets[edge]
        free[sources[edge]] += 1
    start = count = 0
    for node in range(len(free)):
        if free[node] - start > 1:
            edges[start : free[node]].sort()
        for edge in range(start, free[node]):
            if edge == start or edges[edge] != edges[count - 1]:
                edges[count] = edges[edge]
                count += 1
        start, offsets[node + 1] = free[node], count
    return edges[:count]
