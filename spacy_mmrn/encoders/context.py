"""Words in context: a BiLSTM over packed lanes, and a memory of a word's other mentions."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Ints, number_distinct, owners_of
from ..jit import kernel
from ..networks import Dropout, drop_rows, gelu, pool
from .recurrence import run_lstm

# The LSTM reads windows of this many words, with a margin on each side, so that one long text
# is as parallel as many short ones.
WINDOW, MARGIN = 96, 12
# An input this large shuts every gate, which leaves the LSTM's state at exactly zero.
RESET = 1e6
# A short text has no other mentions, so a model trained on long ones must not depend on them.
MEMORY_DROPOUT = 0.1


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


class Lanes(NamedTuple):
    """Windows packed into a (steps, lanes) grid, with a reset between neighbours."""

    words: Tensor  # (steps, lanes): the word in each cell; the number of words means a reset
    cells: Tensor  # (words,): the flat index of the cell whose output is that word's

    @classmethod
    def pack(cls, bounds: Ints, device: torch.device) -> Lanes:
        windows = cut_windows(bounds, WINDOW, MARGIN)
        order = np.argsort(windows.starts - windows.ends, kind="stable")
        return cls(*(torch.as_tensor(a, device=device) for a in _first_fit(windows, order)))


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


class PackedLstm(nn.Module):
    """A BiLSTM over texts of any lengths in one rectangular call.

    Torch's fast CPU kernel takes only rectangles. So texts share lanes, and one more input, with
    a negative weight on every gate, resets the state between them. Shut gates pass no gradient,
    so training leaves those weights negative.
    """

    def __init__(self, input_width: int, hidden_width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_width + 1, hidden_width, bidirectional=True)
        for name, weights in self.lstm.named_parameters():
            if name.startswith("weight_ih"):
                weights.data[:, -1] = -1.0

    def forward(self, words: Tensor, lanes: Lanes) -> Tensor:
        inputs = nn.functional.pad(words, (0, 1, 0, 1))
        inputs[-1, -1] = RESET
        grid = inputs.index_select(0, lanes.words.flatten())
        if lanes.words.shape[1] == 1 and grid.is_cpu and not torch.is_grad_enabled():
            states = run_lstm(self.lstm, grid)
        else:
            states = self.lstm(grid.view(*lanes.words.shape, -1))[0].flatten(0, 1)
        return states.index_select(0, lanes.cells)


class MentionMemory(nn.Module):
    """For each word, a weighted mean of what its text's other uses of that word have seen."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.message = nn.Linear(input_width, width + 1)  # the last output weighs the others

    def forward(self, states: Tensor, groups: Tensor) -> Tensor:
        messages = self.message(states)
        weights = 4 * messages[:, -1:].sigmoid()
        sent = torch.cat([messages[:, :-1] * weights, weights], dim=1)
        totals = torch.zeros_like(sent).index_add_(0, groups, sent)
        others = totals.index_select(0, groups) - sent
        if self.training:
            others = drop_rows(others, MEMORY_DROPOUT)
        return others[:, :-1] / (others[:, -1:] + 1)


class ContextLayer(nn.Module):
    def __init__(self, width: int, hidden_width: int, memory_width: int) -> None:
        super().__init__()
        self.lstm, self.dropout = PackedLstm(width, hidden_width), Dropout()
        self.mix = nn.Linear(2 * hidden_width, width)
        self.memory = MentionMemory(2 * hidden_width, memory_width) if memory_width else None
        self.recall = nn.Linear(memory_width, width, bias=False) if memory_width else None

    def forward(self, words: Tensor, lanes: Lanes, groups: Tensor) -> Tensor:
        states = self.dropout(self.lstm(words, lanes))
        mixed = self.mix(states).add_(words)
        if self.memory is not None and self.recall is not None:
            mixed.addmm_(self.memory(states, groups), self.recall.weight.T)
        return gelu(mixed)


def mention_groups(bounds: Ints, lowers: np.ndarray) -> Ints:
    """A number for each word, shared by the words of one text that differ only in case."""
    scattered = owners_of(bounds).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return number_distinct(lowers + scattered)[1]


class Summary(nn.Module):
    """A BiLSTM over each group of rows, and the maximum of its states."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = PackedLstm(width, width // 2)

    def forward(self, rows: Tensor, bounds: Ints) -> Tensor:
        return pool(self.lstm(rows, Lanes.pack(bounds, rows.device)), bounds, "max")
