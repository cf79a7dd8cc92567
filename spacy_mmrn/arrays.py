"""Array types, and helpers for rows of unequal length stored end to end."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .jit import kernel

Ints = NDArray[np.int64]
Floats = NDArray[np.floating]
Bools = NDArray[np.bool_]


def offsets_of(lengths: ArrayLike) -> Ints:
    """Where each row starts, and where the last one ends."""
    lengths = np.asarray(lengths, dtype=np.int64)
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.add.accumulate(lengths, out=offsets[1:])
    return offsets


def owners_of(offsets: Ints) -> Ints:
    """The row of each element."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for each pair, concatenated."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)


def group_maxima(groups: Ints, values: Floats) -> Floats:
    """For each value, the largest of its group. Groups are numbered from 0."""
    maxima = np.full(groups.max(initial=0) + 1, -np.inf, values.dtype)
    np.maximum.at(maxima, groups, values)
    return maxima[groups]


def shortfalls(groups: Ints, values: Floats) -> Floats:
    """How far each value is below the largest of its group."""
    return group_maxima(groups, values) - values


def top_per_group(groups: Ints, keys: Floats, k: int) -> Ints:
    """Indices of each group's `k` largest keys: by group, largest first, ties in given order."""
    order = np.lexsort((-keys, groups))
    ordered = groups[order]
    return order[np.arange(len(order)) - np.searchsorted(ordered, ordered) < k]


@kernel
def number_distinct(hashes: NDArray[np.uint64]) -> tuple[Ints, Ints]:
    """Where each distinct hash first occurs, and each element's index into those. O(n)."""
    size = 2 * len(hashes) + 1
    slots = np.full(size, -1)
    firsts, numbers = np.empty(len(hashes), np.int64), np.empty(len(hashes), np.int64)
    count = 0
    for index, key in enumerate(hashes):
        slot = np.int64(key % np.uint64(size))
        while slots[slot] >= 0 and hashes[firsts[slots[slot]]] != key:
            slot = (slot + 1) % size
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, index
            count += 1
        numbers[index] = slots[slot]
    return firsts[:count], numbers
