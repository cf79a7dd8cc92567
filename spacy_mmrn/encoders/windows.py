"""Texts cut into overlapping windows, and windows packed into a rectangle."""

from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..jit import kernel


class Windows(NamedTuple):
    """Overlapping stretches of texts. Their cores tile the texts."""

    starts: Ints
    ends: Ints
    core_starts: Ints
    core_ends: Ints


@kernel
def cut_windows(bounds: Ints, size: int, margin: int) -> Windows:
    """Cut each text into the fewest even cores of at most `size`, whatever else is in the batch."""
    counts = (bounds[1:] - bounds[:-1] + size - 1) // size
    cuts, window = np.empty((4, counts.sum()), np.int64), 0
    for text, count in enumerate(counts):
        first, last = bounds[text], bounds[text + 1]
        for place in range(count):
            start = first + place * (last - first) // count
            end = first + (place + 1) * (last - first) // count
            cuts[0, window], cuts[1, window] = max(start - margin, first), min(end + margin, last)
            cuts[2, window], cuts[3, window] = start, end
            window += 1
    return Windows(cuts[0], cuts[1], cuts[2], cuts[3])


def pack_lanes(windows: Windows) -> tuple[Ints, Ints]:
    """A (steps, lanes) grid of word numbers, and the flat index of each word's cell in a core.

    The cells between and after a lane's windows hold the number of words.
    """
    return _first_fit(windows, np.argsort(windows.starts - windows.ends, kind="stable"))


@kernel
def _first_fit(windows: Windows, order: Ints) -> tuple[Ints, Ints]:
    starts, ends, core_starts, core_ends = windows
    steps, n_words = ends[order[0]] - starts[order[0]], ends[-1]
    used = np.zeros(len(order), np.int64)
    lanes, firsts = np.empty(len(order), np.int64), np.empty(len(order), np.int64)
    for window in order:
        lane, length = 0, ends[window] - starts[window]
        while used[lane] + length > steps:
            lane += 1
        lanes[window], firsts[window] = lane, used[lane]
        used[lane] += length + 1
    n_lanes = lanes.max() + 1
    words, cells = np.full((steps, n_lanes), n_words), np.empty(n_words, np.int64)
    for window in order:
        for word in range(starts[window], ends[window]):
            step = firsts[window] + word - starts[window]
            words[step, lanes[window]] = word
            if core_starts[window] <= word < core_ends[window]:
                cells[word] = step * n_lanes + lanes[window]
    return words, cells
