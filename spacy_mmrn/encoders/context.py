"""Words in context: a BiLSTM over packed lanes, and a memory of a word's other mentions."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Ints, number_distinct, owners_of
from ..networks import Dropout, drop_rows, gelu, pool, take_rows
from .products import Dense, predicts_on_cpu
from .recurrence import Direction, lay_out_directions, run_lstm
from .windows import cut_windows, pack_lanes

# The LSTM reads windows of this many words, with a margin on each side, so that one long text
# is as parallel as many short ones.
WINDOW, MARGIN = 96, 12
# An input this large shuts every gate, which leaves the LSTM's state at exactly zero.
RESET = 1e6
# A short text has no other mentions, so a model trained on long ones must not depend on them.
MEMORY_DROPOUT = 0.1


class PackedLstm(nn.Module):
    """A BiLSTM over texts of any lengths in one rectangular call.

    Torch's fast kernels take only rectangles. So texts share lanes, and one more input, with
    a negative weight on every gate, resets the state between them. Shut gates pass no gradient,
    so training leaves those weights negative.
    """

    def __init__(self, input_width: int, hidden_width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_width + 1, hidden_width, bidirectional=True)
        for name, weights in self.lstm.named_parameters():
            if name.startswith("weight_ih"):
                weights.data[:, -1] = -1.0

    def forward(self, rows: Tensor, bounds: Ints, row_of: Ints | None = None) -> Tensor:
        """Each word's states. Where words share their input, `row_of` gives each one's row."""
        windows = cut_windows(bounds, WINDOW, MARGIN)
        row_of = np.arange(len(rows)) if row_of is None else row_of
        if predicts_on_cpu(self, rows):
            return run_lstm(self._directions, rows, row_of, windows)
        words, cells = pack_lanes(windows)
        inputs = nn.functional.pad(rows, (0, 1, 0, 1))
        inputs[-1, -1] = RESET
        grid = take_rows(inputs, np.append(row_of, len(rows))[words.ravel()])
        return take_rows(self.lstm(grid.view(*words.shape, -1))[0].flatten(0, 1), cells)

    @cached_property
    def _directions(self) -> list[Direction]:
        return lay_out_directions(self.lstm, self.lstm.input_size - 1)

    def forget(self) -> None:
        vars(self).pop("_directions", None)


class MentionMemory(nn.Module):
    """For each word, a weighted mean of what its text's other uses of that word have seen."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.message = Dense(input_width, width + 1)  # the last output weighs the others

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
        self.mix = Dense(2 * hidden_width, width)
        self.memory = MentionMemory(2 * hidden_width, memory_width) if memory_width else None
        self.recall = Dense(memory_width, width, bias=False) if memory_width else None

    def forward(self, rows: Tensor, bounds: Ints, row_of: Ints | None, groups: Tensor) -> Tensor:
        states = self.dropout(self.lstm(rows, bounds, row_of))
        mixed = self.mix(states).add_(rows if row_of is None else take_rows(rows, row_of))
        if self.memory is not None and self.recall is not None:
            mixed.add_(self.recall(self.memory(states, groups)))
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
        return pool(self.lstm(rows, bounds), bounds, "max")
