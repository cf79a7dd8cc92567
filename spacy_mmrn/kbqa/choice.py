"""The log-probability of each move among those of its state, as one fused operation.

A state has a vector for each role and a row of weights; a move's score is the dot product of the
state's vectors with its symbols' embeddings, plus its weighted features. Gathering those rows in
torch would copy a vector for each of a thousand moves a question.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..jit import kernel
from .features import ARGUMENT, ARGUMENT_SYMBOL, RELATION_SYMBOL, ROLE, SORT, SORTS, STATE


def move_log_probabilities(
    roles: Tensor, weights: Tensor, symbols: Tensor, slots: np.ndarray, features: np.ndarray
) -> Tensor:
    """`roles` is (states, roles, width) and `weights` (states, sorts + features). On the host."""
    tensors = [tensor.cpu().contiguous() for tensor in (roles, weights, symbols)]
    if not torch.is_grad_enabled():
        return torch.from_numpy(_forward(*(t.numpy() for t in tensors), slots, features))
    return _Choice.apply(*tensors, slots, features)


class _Choice(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        ctx.arrays = [*(tensor.detach().numpy() for tensor in inputs[:3]), *inputs[3:]]
        ctx.scores = _forward(*ctx.arrays)
        return torch.from_numpy(ctx.scores)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        arrays = _backward(*ctx.arrays, ctx.scores, gradients[0].contiguous().numpy())
        return *map(torch.from_numpy, arrays), None, None


@kernel
def _forward(
    roles: np.ndarray,
    weights: np.ndarray,
    symbols: np.ndarray,
    slots: np.ndarray,
    features: np.ndarray,
) -> np.ndarray:
    scores = np.empty(len(slots), np.float32)
    peaks, totals = np.full(len(roles), -np.inf), np.zeros(len(roles))
    for move, slot in enumerate(slots):
        state = slot[STATE]
        score = weights[state, slot[SORT]] + np.dot(weights[state, SORTS:], features[move])
        for role, symbol in (slot[ROLE], slot[RELATION_SYMBOL]), (ARGUMENT, slot[ARGUMENT_SYMBOL]):
            if symbol:
                score += np.dot(roles[state, role], symbols[symbol])
        scores[move], peaks[state] = score, max(peaks[state], score)
    for move in range(len(slots)):
        scores[move] -= peaks[slots[move, STATE]]
        totals[slots[move, STATE]] += np.exp(scores[move])
    for state in range(len(totals)):
        totals[state] = np.log(totals[state])
    for move in range(len(slots)):
        scores[move] -= totals[slots[move, STATE]]
    return scores


@kernel
def _add(target: np.ndarray, scale: np.float32, source: np.ndarray) -> None:
    for at in range(len(target)):
        target[at] += scale * source[at]


@kernel
def _backward(
    roles: np.ndarray,
    weights: np.ndarray,
    symbols: np.ndarray,
    slots: np.ndarray,
    features: np.ndarray,
    scores: np.ndarray,
    d_scores: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    d_roles, d_weights = np.zeros_like(roles), np.zeros_like(weights)
    d_symbols, totals = np.zeros_like(symbols), np.zeros(len(roles), np.float32)
    for move in range(len(slots)):
        totals[slots[move, STATE]] += d_scores[move]
    for move, slot in enumerate(slots):
        state = slot[STATE]
        gradient = np.float32(d_scores[move] - totals[state] * np.exp(scores[move]))
        if abs(gradient) < 1e-7:
            continue
        d_weights[state, slot[SORT]] += gradient
        _add(d_weights[state, SORTS:], gradient, features[move])
        for role, symbol in (slot[ROLE], slot[RELATION_SYMBOL]), (ARGUMENT, slot[ARGUMENT_SYMBOL]):
            if symbol:
                _add(d_roles[state, role], gradient, symbols[symbol])
                _add(d_symbols[symbol], gradient, roles[state, role])
    return d_roles, d_weights, d_symbols
