"""The LSTM's recurrence for a lone short text, where torch spends most of its time setting up."""

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Floats
from ..jit import float_kernel


def run_lstm(lstm: nn.LSTM, inputs: Tensor) -> Tensor:
    """What a one-layer BiLSTM on the CPU gives for (steps, width) inputs, without gradients."""
    states = np.empty((2, len(inputs), lstm.hidden_size), np.float32)
    for direction, weights in enumerate(lstm.all_weights):
        from_input, from_state, input_bias, state_bias = weights
        gates = nn.functional.linear(inputs, from_input, input_bias + state_bias)
        _recur(gates.numpy(), from_state.numpy(force=True), direction == 1, states[direction])
    return torch.from_numpy(np.concatenate(states, axis=1))


@float_kernel
def _recur(gates: Floats, weights: Floats, backwards: bool, states: Floats) -> None:
    n_steps, width = states.shape
    state, cell = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for count in range(n_steps):
        step = n_steps - 1 - count if backwards else count
        sums = gates[step]
        # Torch's order of gates: input, forget, candidate, output.
        for unit in range(width):
            keep = forget = new = show = np.float32(0)
            for other in range(width):
                keep += weights[unit, other] * state[other]
                forget += weights[width + unit, other] * state[other]
                new += weights[2 * width + unit, other] * state[other]
                show += weights[3 * width + unit, other] * state[other]
            sums[unit] += keep
            sums[width + unit] += forget
            sums[2 * width + unit] += new
            sums[3 * width + unit] += show
        for unit in range(width):
            sums[2 * width + unit] *= 2
        for gate in range(len(sums)):
            sums[gate] = _sigmoid(sums[gate])
        for unit in range(width):
            candidate = sums[2 * width + unit] * np.float32(2) - np.float32(1)  # its tanh
            cell[unit] = sums[width + unit] * cell[unit] + sums[unit] * candidate
        for unit in range(width):
            state[unit] = sums[3 * width + unit] * _tanh(cell[unit])
        for unit in range(width):
            states[step, unit] = state[unit]


@float_kernel
def _sigmoid(value: np.float32) -> np.float32:
    half = np.float32(0.5)
    return half + half * _tanh(half * value)


@float_kernel
def _tanh(value: np.float32) -> np.float32:
    """Lambert's continued fraction, right to 1e-6. Unlike numba's `tanh`, it vectorises."""
    value = min(max(value, np.float32(-8)), np.float32(8))
    square = value * value
    above, below = np.float32(25), np.float32(1)
    for odd in range(23, 0, -2):
        above, below = np.float32(odd) * above + square * below, above
    return value * below / above
