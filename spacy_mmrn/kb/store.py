"""The knowledge base: an immutable graph in sorted integer arrays."""

import json
import os
from functools import cached_property
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from filelock import FileLock

from ..errors import InputError
from ..files import AnyPath, atomic_output
from . import storage
from .literals import Kind, parse_literal
from .lookup import INDEX_VERSION, PREFIX, Lookup, derive
from .spellings import readings
from .storage import FILE_NAME, Arrays
from .strings import Strings


class KnowledgeBase:
    """Entities, mediators and literals are all nodes, numbered with the literals last.

    The edges of node n are `offsets[n]:offsets[n + 1]` of `relations` and `targets`, sorted by
    both. Relation r is 2r where n is the subject and 2r + 1 where it is the object. `types` and
    `members` are laid out in the same way. Every array is read-only.
    """

    def __init__(self, arrays: Arrays, meta: dict[str, Any], file: Path | None = None) -> None:
        if meta.get("index_version") != INDEX_VERSION:
            content = {name: array for name, array in arrays.items() if not name.startswith(PREFIX)}
            arrays, meta = content | derive(content), {**meta, "index_version": INDEX_VERSION}
        self.arrays, self.meta = arrays, meta
        self.digest: str = meta["digest"]
        self.n_entities: int = meta["n_entities"]  # with the mediators
        self.file = file
        # What each file held when this KB, or one that it grew from, was read or written there.
        self.seen: dict[Path, str] = {file: self.digest} if file else {}

        def numbers(name: str) -> np.ndarray:
            return arrays[name].to_numpy()

        self.kinds, self.values = numbers("kinds"), numbers("values")
        self.offsets = numbers("offsets")
        self.relations, self.targets = numbers("relations"), numbers("targets")
        self.type_offsets, self.types = numbers("type_offsets"), numbers("types")
        self.member_offsets, self.members = numbers("member_offsets"), numbers("members")
        self.relation_kinds = numbers("relation_kinds").reshape(-1, len(Kind))
        self.alias_nodes, self.alias_counts = numbers("alias_nodes"), numbers("alias_counts")
        self.ids, self.names = Strings(arrays["ids"]), Strings(arrays["names"])
        self.descriptions = Strings(arrays["descriptions"])
        self.aliases = Strings(arrays["aliases"])
        self.literal_terms = Strings(arrays["literal_terms"])
        self.relation_ids = Strings(arrays["relation_ids"])
        self.relation_names = Strings(arrays["relation_names"])
        self.type_ids, self.type_names = Strings(arrays["type_ids"]), Strings(arrays["type_names"])
        self.lookup = Lookup.from_arrays(arrays)

    def __len__(self) -> int:
        return len(self.kinds)

    def __repr__(self) -> str:
        return f"<KnowledgeBase of {self.n_entities:,} entities, {self.n_triples:,} triples>"

    @property
    def n_triples(self) -> int:
        return len(self.targets) // 2

    def node(self, id: str) -> int | None:
        """The entity or mediator with this id."""
        nodes = self.lookup.with_id(id)
        return next((n for n in nodes if n < self.n_entities and self.ids[n] == id), None)

    def literal(self, value: object) -> int | None:
        """The node of a number, date or text, however it is spelt."""
        return next(iter(self._literals(value)), None)

    def _literals(self, value: object) -> list[int]:
        """There are two where a number and a text, such as a row's key, are written alike."""
        text = parse_literal(str(value)).text
        return [
            n for n in self.lookup.with_id(text) if n >= self.n_entities and self.ids[n] == text
        ]

    def other_terms(self, literal: int) -> list[str]:
        """How RDF sources wrote a literal, besides its first way in `literal_terms`."""
        if "other_terms" not in self.arrays:
            return []
        return json.loads(self.arrays["other_terms"][literal - self.n_entities].as_py() or "[]")

    def named(self, name: str) -> list[int]:
        """The nodes of this name (or else alias), whatever its case, accents and punctuation."""
        return self.lookup.with_name(name)

    def find(self, text: str) -> list[int]:
        """What a user's string stands for: an id, or else a literal or a name."""
        node = self.node(text)
        if node is not None:
            return [node]
        named = self.named(text)
        if parse_literal(text).kind is not Kind.TEXT:  # "1.5" is not the name "15"
            named = [node for node in named if self.names[node] == text.strip()]
        exact = [node for node in named if self.names[node] == text]
        found = [*self._literals(text), *exact]
        found = found or [n for value in readings(text) for n in self._literals(value)] or named
        return list(dict.fromkeys(found))

    def find_entities(self, text: str) -> list[int]:
        """What a text's tag stands for: an id, or else a name, an alias or a table's key."""
        node = self.node(text)
        if node is not None:
            return [node]
        named = self.lookup.with_name(text, below=self.n_entities)
        exact = [node for node in named if self.names[node] == text.strip()]
        if not text.isdecimal() and parse_literal(text).kind is not Kind.TEXT:
            named = []  # "1.5" is not the name "15"
        return exact or self.with_key(text) or named

    def with_key(self, key: str) -> list[int]:
        """The rows that have this key, in any table."""
        nodes = (self.node(f"{table}/{key}") for table in self._tables)
        return [node for node in nodes if node is not None]

    @cached_property
    def _tables(self) -> list[str]:
        """The types whose members' ids are `table/key`."""
        filled = np.flatnonzero(np.diff(self.member_offsets))
        firsts = zip(
            filled.tolist(), self.members[self.member_offsets[filled]].tolist(), strict=True
        )
        pairs = ((self.type_ids[type], self.ids[node]) for type, node in firsts)
        return [table for table, id in pairs if id.startswith(f"{table}/")]

    def relation(self, id: str) -> int | None:
        return self._relation_numbers.get(id)

    def type(self, id: str) -> int | None:
        return self._type_numbers.get(id)

    @cached_property
    def _relation_numbers(self) -> dict[str, int]:
        return {id: number for number, id in enumerate(self.relation_ids)}

    @cached_property
    def _type_numbers(self) -> dict[str, int]:
        return {id: number for number, id in enumerate(self.type_ids)}

    def types_of(self, node: int) -> np.ndarray:
        return self.types[self.type_offsets[node] : self.type_offsets[node + 1]]

    def triples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Subjects, relations and objects."""
        forward = self.relations % 2 == 0
        sources = np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.offsets))
        return sources[forward], self.relations[forward] // 2, self.targets[forward]

    @classmethod
    def open(cls, folder: AnyPath) -> KnowledgeBase:
        """Map a built knowledge base."""
        file = Path(folder).resolve() / FILE_NAME
        return cls(*storage.read(file), file)

    def save(self, folder: AnyPath) -> None:
        """Write to a folder, safely while others read it, and not at all if it holds this already.

        It is an error to save over a file that someone else has changed since it was opened.
        """
        file = Path(folder).resolve() / FILE_NAME
        if storage.stored_digest(file) != self.digest:
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                with FileLock(file.with_name(".lock")):
                    self._replace(file)
            except OSError as error:
                raise InputError(f"can't be written: {error.strerror}", folder) from None
        self.seen[file] = self.digest
        self.file = self.file or file

    def _replace(self, file: Path) -> None:
        stored = storage.stored_digest(file)
        if stored is not None and stored != self.seen.get(file, stored):
            message = "someone changed this since it was opened: open it again and redo your edits"
            raise InputError(message, file)
        for draft in file.parent.glob(".*.part"):  # left by a writer that was killed
            draft.unlink()
        with atomic_output(file) as stream:
            storage.write(stream, self.arrays, self.meta)
            stream.flush()
            os.fsync(stream.fileno())

    def to_bytes(self) -> bytes:
        sink = pa.BufferOutputStream()
        storage.write(sink, self.arrays, self.meta)
        return sink.getvalue().to_pybytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> KnowledgeBase:
        return cls(*storage.read(data))

    def __reduce__(self) -> tuple[Any, ...]:
        return KnowledgeBase.from_bytes, (self.to_bytes(),)


def _reduce_for_worker(kb: KnowledgeBase) -> tuple[Any, ...]:
    """By path, so that workers share the pages. Any other pickle may outlive the file."""
    if kb.file and storage.stored_digest(kb.file) == kb.digest:
        return _reopen, (kb.file, kb.digest)
    return kb.__reduce__()


ForkingPickler.register(KnowledgeBase, _reduce_for_worker)


def _reopen(file: Path, digest: str) -> KnowledgeBase:
    kb = KnowledgeBase.open(file.parent)
    if kb.digest != digest:
        raise InputError("this knowledge base has changed since it was pickled", file)
    return kb
