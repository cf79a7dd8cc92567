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
            added = _sigmoid(sums[unit]) * _tanh(sums[2 * width + unit])
            cell[unit] = _sigmoid(sums[width + unit]) * cell[unit] + added
            state[unit] = states[step, unit] = _sigmoid(sums[3 * width + unit]) * _tanh(cell[unit])


@float_kernel
def _sigmoid(value: np.float32) -> np.float32:
    # Clipped where it is 0 to within rounding, as the fast arithmetic allows no infinity.
    return np.float32(1) / (np.float32(1) + np.exp(min(-value, np.float32(30))))


@float_kernel
def _tanh(value: np.float32) -> np.float32:
    return np.float32(2) * _sigmoid(value + value) - np.float32(1)
