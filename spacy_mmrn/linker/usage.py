"""What a linker remembers of its training texts, in the form that look-ups need."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..kb.draft import strings
from ..kb.hashing import bucket, make_directory
from ..kb.names import Match, NameIndex, Surfaces, index_names

# How often a phrase was in the texts, was marked as a mention, and was linked.
USAGE = np.dtype([("hash", "<u8"), ("seen", "<f4"), ("marked", "<f4"), ("linked", "<f4")])
# A phrase is counted twice: folded, and as written, with its hash turned by this.
WRITTEN = np.uint64(0x5851F42D4C957F2D)


class Recollection(NamedTuple):
    """Counts by phrase, the aliases that were linked, and links by node (`nodes` is sorted).

    `hidden` are entities known only from the examples that this recollection leaves out.
    """

    usage: np.ndarray
    directory: np.ndarray
    aliases: NameIndex
    nodes: np.ndarray
    links: np.ndarray
    hidden: np.ndarray

    @classmethod
    def of(cls, usage: np.ndarray, aliases: Surfaces, hidden: np.ndarray) -> Recollection:
        """`usage` may hold a phrase more than once."""
        summed, _ = sum_usage(usage, usage["hash"])
        nodes, rows = np.unique(aliases.nodes.astype(np.int64), return_inverse=True)
        links = np.bincount(rows, aliases.counts, len(nodes)).astype(np.float64)
        index = index_names(aliases, links[rows])
        return cls(summed, make_directory(summed["hash"]), index, nodes, links, hidden)

    @classmethod
    def empty(cls) -> Recollection:
        none = np.zeros(0, np.int64)
        return cls.of(np.zeros(0, USAGE), Surfaces.of(strings(), none, Match.ALIAS), none)

    def links_of(self, nodes: np.ndarray) -> np.ndarray:
        if not len(self.nodes):
            return np.zeros(len(nodes))
        rows = np.minimum(np.searchsorted(self.nodes, nodes), len(self.nodes) - 1)
        return self.links[rows] * (self.nodes[rows] == nodes)


def sum_usage(usage: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each distinct key, in order, and the first row that had that key."""
    _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
    summed = usage[firsts]
    for column in ("seen", "marked", "linked"):
        summed[column] = np.bincount(rows, usage[column], len(firsts))
    return summed, firsts


@kernel
def find_usage(
    usage: np.ndarray, directory: np.ndarray, value: np.uint64
) -> tuple[float, float, float]:
    start, end = bucket(value, directory)
    for row in range(start, end):
        if usage[row].hash == value:
            return (
                np.float64(usage[row].seen),
                np.float64(usage[row].marked),
                np.float64(usage[row].linked),
            )
    return 0.0, 0.0, 0.0
