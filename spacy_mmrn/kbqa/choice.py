"""The log-probability of each move among those of its state, as one fused operation.

A state has a vector for each role and a row of weights; a move's score is the dot product of the
state's vectors with its symbols' embeddings, plus its weighted features. Gathering those rows in
torch would copy a vector for each of a thousand moves a question.
"""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from ..jit import kernel
from .features import ARGUMENT, ARGUMENT_SYMBOL, RELATION_SYMBOL, ROLE, SORT, SORTS, STATE

NEGLIGIBLE = 1e-5  # a gradient this small is not worth passing back


class SymbolTable:
    """A batch's symbol embeddings. Their uses add gradients into one array.

    Autograd would make and add a whole table of gradients for each use. `anchor` stands in for the
    table in its graph, so that the array is passed back once every use has been.
    """

    def __init__(self, words: Tensor, mixture: csr_array) -> None:
        """Each symbol is a row of `mixture` times the embeddings of the schema's words."""
        self.vectors = mixture @ words.detach().numpy()
        self.anchor = None
        if words.requires_grad:
            self.gradient = np.zeros_like(self.vectors)
            self.anchor = _Anchor.apply(words, mixture, self.gradient)

    def look_up(self, symbols: np.ndarray) -> Tensor:
        if self.anchor is None:
            return torch.from_numpy(self.vectors[symbols])
        return _LookUp.apply(self.anchor, self.vectors, self.gradient, symbols)

    def log_probabilities(
        self, roles: Tensor, weights: Tensor, slots: np.ndarray, features: np.ndarray
    ) -> Tensor:
        """Of moves. `roles` is (states, roles, width) and `weights` (states, sorts + features)."""
        roles = roles.contiguous()
        arrays = self.vectors, slots, features
        if self.anchor is None:
            return torch.from_numpy(_forward(roles.numpy(), weights.numpy(), *arrays))
        return _Choice.apply(self.anchor, roles, weights, self.gradient, arrays)


class _Anchor(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        _, ctx.mixture, ctx.gradient = inputs
        return torch.zeros(())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        return torch.from_numpy(ctx.mixture.T @ ctx.gradient), None, None


class _LookUp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        _, vectors, ctx.gradient, ctx.symbols = inputs
        return torch.from_numpy(vectors[ctx.symbols])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        symbols = torch.from_numpy(ctx.symbols.ravel())
        torch.from_numpy(ctx.gradient).index_add_(0, symbols, gradients[0].flatten(0, -2))
        return torch.zeros(()), None, None, None


class _Choice(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        _, roles, weights, ctx.gradient, arrays = inputs
        ctx.arrays = roles.detach().numpy(), weights.detach().numpy(), *arrays
        ctx.scores = _forward(*ctx.arrays)
        return torch.from_numpy(ctx.scores)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        d_scores = gradients[0].contiguous().numpy()
        arrays = _backward(*[*ctx.arrays, ctx.scores, d_scores, ctx.gradient])
        return torch.zeros(()), *map(torch.from_numpy, arrays), None, None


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
    d_symbols: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    d_roles, d_weights = np.zeros_like(roles), np.zeros_like(weights)
    totals = np.zeros(len(roles), np.float32)
    for move in range(len(slots)):
        totals[slots[move, STATE]] += d_scores[move]
    for move, slot in enumerate(slots):
        state = slot[STATE]
        gradient = np.float32(d_scores[move] - totals[state] * np.exp(scores[move]))
        if abs(gradient) < NEGLIGIBLE:
            continue
        d_weights[state, slot[SORT]] += gradient
        _add(d_weights[state, SORTS:], gradient, features[move])
        for role, symbol in (slot[ROLE], slot[RELATION_SYMBOL]), (ARGUMENT, slot[ARGUMENT_SYMBOL]):
            if symbol:
                _add(d_roles[state, role], gradient, symbols[symbol])
                _add(d_symbols[symbol], gradient, roles[state, role])
    return d_roles, d_weights
