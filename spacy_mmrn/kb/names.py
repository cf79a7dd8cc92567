"""The name index: from any way of writing a name, or part of one, to the nodes that bear it."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..jit import kernel
from ..tables import STRING, filled, mask
from .hashing import (
    HALF,
    MAX_SLIPS,
    SPACE,
    ZERO,
    bucket,
    hash_bytes,
    hash_slips,
    hash_strings,
    join,
    make_directory,
)
from .strings import Strings, fold


class Match(IntEnum):
    """How a key comes from a name. Those before ACRONYM are the whole of it."""

    NAME = 0
    ALIAS = 1
    UNQUALIFIED = 2  # "Paris" for "Paris, Texas" or "Paris (film)"
    ACRONYM = 3
    START = 4
    END = 5
    INSIDE = 6  # also the first and last words alone
    UNFINISHED = 7  # has no posting: the key only says that a longer one may follow


KEY = np.dtype([("hash", "<u8"), ("start", "<i4"), ("whole", "<i4"), ("parts", "<i4"), ("count", "<f4")])  # fmt: skip  # noqa: E501
POSTING = np.dtype([("node", "<i4"), ("count", "<f4"), ("spelling", "<u4"), ("match", "<u2"), ("words", "<u2")])  # fmt: skip  # noqa: E501
WORD = np.dtype([("hash", "<u8"), ("shift", "<u8"), ("names", "<i8")])
SLIP = np.dtype([("hash", "<u4"), ("word", "<i4")])

MAX_PARTS = 12  # a part of many names leads to this many of them, the most popular
MAX_SPLIT_WORDS = 6  # longer names are only found whole
QUALIFIER = r"\s*\([^()]*\)$|, .*$"


class NameIndex(NamedTuple):
    """A key is the hash of folded text. Its postings are whole names first, then parts.

    `keys` (closed by a sentinel) count their whole and partial matches and sum their alias counts.
    A posting's `spelling` hashes the name as written. `slips` lead from a misspelt word to `words`.
    """

    keys: np.ndarray
    key_directory: np.ndarray
    postings: np.ndarray
    words: np.ndarray
    slips: np.ndarray
    slip_directory: np.ndarray


INDEX_DTYPES = NameIndex(KEY, np.int32, POSTING, WORD, SLIP, np.int32)  # type: ignore[arg-type]


class Surfaces(NamedTuple):
    """Ways of writing nodes: a row each."""

    texts: pa.Array
    nodes: np.ndarray
    matches: np.ndarray
    counts: np.ndarray

    def take(self, rows: np.ndarray) -> Surfaces:
        return Surfaces(self.texts.take(rows), *(column[rows] for column in self[1:]))

    @classmethod
    def of(
        cls, texts: pa.Array, nodes: np.ndarray, match: Match, counts: np.ndarray | float = 0.0
    ) -> Surfaces:
        matches = np.full(len(nodes), match, np.uint16)
        weights = np.broadcast_to(np.asarray(counts, np.float32), len(nodes))
        return cls(texts, nodes.astype(np.int32), matches, weights)

    @classmethod
    def concat(cls, *parts: Surfaces) -> Surfaces:
        texts, *columns = zip(*parts, strict=True)
        return cls(pa.concat_arrays(texts), *map(np.concatenate, columns))


def fold_all(texts: pa.Array) -> Strings:
    return Strings(pa.array(map(fold, Strings(texts)), STRING, size=len(texts)))


def index_names(surfaces: Surfaces, popularity: np.ndarray) -> NameIndex:
    """Index the surfaces. Their `popularity` orders the postings after their counts."""
    surfaces, qualified, splittable = _with_unqualified(surfaces)
    popularity = np.concatenate([popularity, popularity[qualified]])
    order = np.lexsort((-popularity, -surfaces.counts))
    surfaces, splittable = surfaces.take(order), splittable[order]
    folded, written = fold_all(surfaces.texts), Strings(surfaces.texts)
    cuts, word_hashes, word_shifts, word_places = _split_words(folded.data, folded.offsets)
    hashes, rows, matches = _list_keys(cuts, word_hashes, word_shifts, word_places, splittable)
    order = np.argsort(hashes, kind="stable")
    keys, kept = _group(hashes, order, rows, matches, np.ascontiguousarray(surfaces.counts))
    rows, matches = rows[kept], matches[kept]
    del hashes, order, kept
    whole = matches == Match.NAME
    postings = np.empty(len(rows), POSTING)
    postings["node"] = surfaces.nodes[rows]
    postings["count"] = np.where(whole, surfaces.counts[rows], 0)
    postings["spelling"] = (hash_strings(written.data, written.offsets) >> HALF)[rows]
    postings["match"] = np.where(whole, surfaces.matches[rows], matches)
    postings["words"] = np.minimum(np.diff(cuts), 1000)[rows]
    words, slips, slip_directory = _index_words(folded, word_hashes, word_shifts, word_places)
    directory = make_directory(keys["hash"][:-1])
    index = NameIndex(keys, directory, postings, words, slips, slip_directory)
    for array in index:
        array.flags.writeable = False  # as when mapped, so that kernels compile once
    return index


def _with_unqualified(surfaces: Surfaces) -> tuple[Surfaces, np.ndarray, np.ndarray]:
    """Add each name less its qualifier. Also give those names, and the rows to split in parts."""
    named = surfaces.matches == Match.NAME
    bare = pc.replace_substring_regex(surfaces.texts, QUALIFIER, "", max_replacements=1)
    qualified = named & filled(bare) & mask(pc.not_equal(bare, surfaces.texts))
    rows = np.flatnonzero(qualified)
    added = Surfaces.of(bare.take(rows), surfaces.nodes[rows], Match.UNQUALIFIED)
    splittable = np.concatenate([named & ~qualified, np.ones(len(rows), bool)])
    return Surfaces.concat(surfaces, added), rows, splittable


def _index_words(
    folded: Strings, hashes: np.ndarray, shifts: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    order = np.argsort(hashes)
    starts = np.flatnonzero(np.diff(hashes[order], prepend=ZERO))
    first = order[starts]
    words = np.empty(len(first), WORD)
    words["hash"], words["shift"] = hashes[first], shifts[first]
    words["names"] = np.diff(starts, append=len(order))
    packed = np.sort(_list_slips(folded.data, places[first]))
    slips = np.empty(len(packed), SLIP)
    slips["hash"], slips["word"] = packed >> HALF, packed.astype(np.uint32)
    return words, slips, make_directory(packed)


@kernel
def _split_words(
    data: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Where each text's words begin, and each word's hash, shift, and (start, end, initial)."""
    room = len(offsets)
    for byte in data:
        room += byte == SPACE
    cuts = np.zeros(len(offsets), np.int64)
    hashes, shifts = np.empty(room, np.uint64), np.empty(room, np.uint64)
    places = np.empty((room, 3), np.int64)
    count = 0
    for row in range(len(offsets) - 1):
        start = offsets[row]
        for at in range(start, offsets[row + 1] + 1):
            if at > start and (at == offsets[row + 1] or data[at] == SPACE):
                hashes[count], shifts[count] = hash_bytes(data, start, at)
                places[count, 0], places[count, 1], places[count, 2] = start, at, data[start]
                count += 1
                start = at + 1
        cuts[row + 1] = count
    return cuts, hashes[:count], shifts[:count], places[:count]


def split_words(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of the texts' words, and where each text's begin."""
    folded = fold_all(texts)
    cuts, hashes, _, _ = _split_words(folded.data, folded.offsets)
    return hashes, cuts


@kernel
def _list_keys(
    cuts: np.ndarray,
    hashes: np.ndarray,
    shifts: np.ndarray,
    places: np.ndarray,
    splittable: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every (key, surface, match): whole surfaces first, marked NAME, and then their parts."""
    room = len(splittable)
    for row in range(len(splittable)):
        size = cuts[row + 1] - cuts[row]
        if splittable[row] and 1 < size <= MAX_SPLIT_WORDS:
            room += size * (size + 1) // 2 + 2
        else:
            room += size
    keys, rows = np.empty(room, np.uint64), np.empty(room, np.int32)
    matches = np.empty(room, np.uint8)
    count = 0
    for row in range(len(splittable)):
        key = ZERO
        for word in range(cuts[row], cuts[row + 1]):
            if word > cuts[row] + 1 and (
                not splittable[row] or cuts[row + 1] - cuts[row] > MAX_SPLIT_WORDS
            ):
                keys[count], rows[count], matches[count] = key, row, Match.UNFINISHED.value
                count += 1
            key = join(key, hashes[word], shifts[word])
        keys[count], rows[count], matches[count] = key, row, Match.NAME.value
        count += cuts[row + 1] > cuts[row]
    initials = np.empty(MAX_SPLIT_WORDS, np.uint8)
    for row in range(len(splittable)):
        first, last = cuts[row], cuts[row + 1] - 1
        if not splittable[row] or not 0 < last - first < MAX_SPLIT_WORDS:
            continue
        before = count
        for start in range(first, last + 1):
            key = ZERO
            for end in range(start, last + (start > first)):
                key = join(key, hashes[end], shifts[end])
                keys[count] = key
                matches[count] = Match.END.value if end == last else Match.INSIDE.value
                if start == first:
                    matches[count] = Match.START.value
                count += places[end, 1] - places[start, 0] > 2
        if last - first > 1:
            keys[count] = join(hashes[first], hashes[last], shifts[last])
            matches[count] = Match.INSIDE.value
            count += 1
        for shortest in (1, 4):  # "USOA", then "USA"
            size = 0
            for word in range(first, last + 1):
                if word in (first, last) or places[word, 1] - places[word, 0] >= shortest:
                    initials[size] = places[word, 2]
                    size += 1
            keys[count], matches[count] = hash_bytes(initials, 0, size)[0], Match.ACRONYM.value
            count += shortest == 1 or size <= last - first
        rows[before:count] = row
    return keys[:count], rows[:count], matches[:count]


@kernel
def _group(
    hashes: np.ndarray, order: np.ndarray, rows: np.ndarray, matches: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, and the entries that they keep."""
    keys = np.zeros(len(order) + 1, KEY)
    kept = np.empty(len(order), np.int32)
    size = count = 0
    for entry in order:
        if size == 0 or hashes[entry] != keys[size - 1].hash:
            keys[size].hash, keys[size].start = hashes[entry], count
            size += 1
        key = keys[size - 1]
        if matches[entry] == Match.UNFINISHED.value:
            continue
        if matches[entry] == Match.NAME.value:
            key.whole += 1
            key.count += counts[rows[entry]]
        else:
            key.parts += 1
        if key.parts <= MAX_PARTS:
            kept[count] = entry
            count += 1
    keys[size].start = count
    return keys[: size + 1], kept[:count]


@kernel
def _list_slips(data: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The top half of each slip's hash, packed with the number of its word."""
    packed = np.empty(np.minimum(places[:, 1] - places[:, 0] + 1, MAX_SLIPS).sum(), np.uint64)
    slips = np.empty(MAX_SLIPS, np.uint64)
    count = 0
    for word in range(len(places)):
        for slip in range(hash_slips(data, places[word, 0], places[word, 1], slips)):
            packed[count] = (slips[slip] >> HALF << HALF) | np.uint64(word)
            count += 1
    return packed[:count]


@kernel
def find_key(keys: np.ndarray, directory: np.ndarray, value: np.uint64) -> int:
    """The row of the key, or -1."""
    start, end = bucket(value, directory)
    for row in range(start, end):
        if keys[row].hash == value:
            return row
    return -1
