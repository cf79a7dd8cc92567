"""A BiLSTM's prediction on a CPU: no padding, and one product for each distinct input."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.polynomial import Polynomial
from torch import Tensor, nn

from ..arrays import Floats, Ints
from ..jit import float_kernel
from .products import PANEL, TILE_ROWS, Affine, add_product, lay_out
from .windows import Windows

ABREAST = 2 * TILE_ROWS  # windows


class Direction(NamedTuple):
    from_input: Affine
    from_state: Floats


def lay_out_directions(lstm: nn.LSTM, input_width: int) -> list[Direction]:
    """The gates come in torch's order: input, forget, candidate, output."""
    # sigmoid(x) = (1 + tanh(x / 2)) / 2, so with halved weights every gate takes a tanh.
    scale = torch.tensor([0.5, 0.5, 1, 0.5]).repeat_interleave(lstm.hidden_size)[:, None]
    return [
        Direction(
            Affine.of(scale * from_input[:, :input_width], scale[:, 0] * (bias + state_bias)),
            lay_out(scale * from_state),
        )
        for from_input, from_state, bias, state_bias in lstm.all_weights
    ]


def run_lstm(directions: list[Direction], rows: Tensor, row_of: Ints, windows: Windows) -> Tensor:
    """Each word's states. `row_of` gives the row that is its input."""
    states = np.empty((len(row_of), 2, directions[0].from_state.shape[1]), np.float32)
    # Each way stops at the end of the core. Sorted by length, windows drop out from the end.
    forth = windows.starts, windows.core_ends - windows.starts
    back = windows.ends - 1, windows.ends - windows.core_starts
    cores = windows.core_ends - windows.core_starts
    for way, (firsts, lengths) in enumerate((forth, back)):
        order, (from_input, from_state) = np.argsort(-lengths), directions[way]
        runs = firsts[order], lengths[order], (lengths - cores)[order]
        _recur(from_input(rows), row_of, from_state, *runs, way, states)
    return torch.from_numpy(states.reshape(len(row_of), -1))


@float_kernel
def _recur(
    inputs: Floats,
    row_of: Ints,
    weights: Floats,
    firsts: Ints,
    lengths: Ints,
    margins: Ints,
    way: int,
    states: Floats,
) -> None:
    width, stride = states.shape[2], 1 - 2 * way
    all_gates = np.empty((ABREAST, len(weights) * PANEL), np.float32)
    for group in range(0, len(firsts), ABREAST):
        running = min(ABREAST, len(firsts) - group)
        outputs = np.zeros((running, width), np.float32)
        cells = np.zeros((running, width), np.float32)
        for step in range(lengths[group]):
            while lengths[group + running - 1] <= step:
                running -= 1
            for lane in range(running):
                row = row_of[firsts[group + lane] + stride * step]
                for gate in range(all_gates.shape[1]):
                    all_gates[lane, gate] = inputs[row, gate]
            add_product(all_gates[:running], outputs[:running], weights)
            for lane in range(running):
                _update(all_gates[lane], cells[lane], outputs[lane])
                if step >= margins[group + lane]:
                    word = firsts[group + lane] + stride * step
                    for unit in range(width):
                        states[word, way, unit] = outputs[lane, unit]


@float_kernel
def _update(gates: Floats, cell: Floats, output: Floats) -> None:
    width, half = len(cell), np.float32(0.5)
    for gate in range(len(gates)):
        gates[gate] = _tanh(gates[gate])
    keep, retain = gates[:width], gates[width : 2 * width]
    new, show = gates[2 * width : 3 * width], gates[3 * width :]
    for unit in range(width):
        kept = (half + half * keep[unit]) * new[unit]
        cell[unit] = (half + half * retain[unit]) * cell[unit] + kept
    for unit in range(width):
        output[unit] = (half + half * show[unit]) * _tanh(cell[unit])


def _lambert_fraction(depth: int) -> list[tuple[np.float32, ...]]:
    """tanh(x) / x as a ratio of polynomials in x ** 2, highest power first."""
    above, below = Polynomial([1.0]), Polynomial([2.0 * depth + 1])
    for odd in range(2 * depth - 1, 0, -2):
        above, below = below, odd * below + Polynomial([0, 1]) * above
    return [tuple((each.coef[::-1] / below.coef[0]).astype(np.float32)) for each in (above, below)]


_ABOVE, _BELOW = _lambert_fraction(11)


@float_kernel
def _tanh(value: np.float32) -> np.float32:
    """Right to 3e-6. Unlike numba's `tanh`, it vectorises."""
    value = min(max(value, np.float32(-7)), np.float32(7))
    square, above, below = value * value, _ABOVE[0], _BELOW[0]
    for power in range(1, len(_ABOVE)):
        above = above * square + _ABOVE[power]
    for power in range(1, len(_BELOW)):
        below = below * square + _BELOW[power]
    return value * above / below
