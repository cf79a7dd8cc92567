"""The indexes that are derived from a knowledge base's content.

They are stored with it, under a version of their own. A file whose indexes have another version
is still read, and is indexed again, so they can change without a new format.
"""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ..tables import filled
from .hashing import HALF, hash_bytes, hash_strings
from .literals import Kind
from .names import INDEX_DTYPES, Match, NameIndex, Surfaces, find_key, index_names, split_words
from .storage import Arrays, to_arrow
from .strings import Strings, fold

INDEX_VERSION = 2
PREFIX = "index."
MAX_VALUE_BYTES = 80  # longer text values are prose, not names
MAX_PROFILE_CHARACTERS = 300


class Lookup(NamedTuple):
    """`popularity` sums alias counts; a `profile` is the words of a name and a description."""

    id_hashes: np.ndarray
    id_nodes: np.ndarray
    popularity: np.ndarray
    out_degrees: np.ndarray
    profile_offsets: np.ndarray
    profile: np.ndarray
    names: NameIndex

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Lookup:
        def get(name: str) -> np.ndarray:
            return arrays[PREFIX + name].to_numpy()

        fields = zip(NameIndex._fields, INDEX_DTYPES, strict=True)
        names = NameIndex(*(get(name).view(dtype) for name, dtype in fields))
        return cls._make([*map(get, cls._fields[:-1]), names])

    def with_id(self, text: str) -> list[int]:
        """The nodes whose id may be this text."""
        value = _hash(text)
        start = self.id_hashes.searchsorted(value)
        return self.id_nodes[start : self.id_hashes.searchsorted(value, "right")].tolist()

    def with_name(self, text: str, below: int | None = None) -> list[int]:
        """The nodes, or those `below` a number, of which this is a whole name or else an alias."""
        index = self.names
        row = find_key(index.keys, index.key_directory, _hash(fold(text)))
        if row < 0:
            return []
        postings = index.postings[index.keys[row]["start"] :][: index.keys[row]["whole"]]
        if below is not None:
            postings = postings[postings["node"] < below]
        best = postings[postings["match"] == postings["match"].min(initial=Match.ALIAS)]
        return list(dict.fromkeys(best["node"].tolist()))


def _hash(text: str) -> np.uint64:
    data = np.frombuffer(text.encode(errors="replace"), np.uint8)
    return np.uint64(hash_bytes(data, 0, len(data))[0])


def list_surfaces(arrays: Arrays) -> Surfaces:
    """Names, aliases and short text values."""
    names, kinds = arrays["names"], arrays["kinds"].to_numpy()
    lengths = pc.binary_length(names).to_numpy()
    nodes = np.flatnonzero(
        (kinds == Kind.ENTITY) | (kinds == Kind.TEXT) & (lengths <= MAX_VALUE_BYTES)
    )
    owners, counts = arrays["alias_nodes"].to_numpy(), arrays["alias_counts"].to_numpy()
    return Surfaces.concat(
        Surfaces.of(names.take(nodes), nodes, Match.NAME),
        Surfaces.of(arrays["aliases"], owners, Match.ALIAS, counts),
    )


def derive(arrays: Arrays) -> Arrays:
    ids = Strings(arrays["ids"])
    hashes = hash_strings(ids.data, ids.offsets)
    order = np.argsort(hashes, kind="stable")
    owners, counts = arrays["alias_nodes"].to_numpy(), arrays["alias_counts"].to_numpy()
    popularity = np.bincount(owners, counts, len(ids)).astype(np.float32)
    offsets = arrays["offsets"].to_numpy()
    forward = np.flatnonzero(arrays["relations"].to_numpy() % 2 == 0)
    out_degrees = np.diff(forward.searchsorted(offsets)).astype(np.int32)
    del forward
    surfaces = list_surfaces(arrays)
    derived = {
        "id_hashes": hashes[order],
        "id_nodes": order.astype(np.int32),
        "popularity": popularity,
        "out_degrees": out_degrees,
        **_profiles(arrays),
        **index_names(surfaces, (popularity + np.diff(offsets))[surfaces.nodes])._asdict(),
    }
    return {PREFIX + name: to_arrow(array) for name, array in derived.items()}


def _profiles(arrays: Arrays) -> dict[str, np.ndarray]:
    names, descriptions = arrays["names"], arrays["descriptions"]
    nodes = np.flatnonzero(filled(names) & (arrays["kinds"].to_numpy() == Kind.ENTITY))
    space = pc.cast(" ", names.type)
    texts = pc.binary_join_element_wise(names.take(nodes), descriptions.take(nodes), space)
    hashes, cuts = split_words(pc.utf8_slice_codeunits(texts, 0, MAX_PROFILE_CHARACTERS))
    offsets = np.zeros(len(names) + 1, np.int64)
    offsets[nodes + 1] = np.diff(cuts)
    return {"profile_offsets": offsets.cumsum(), "profile": (hashes >> HALF).astype(np.uint32)}
