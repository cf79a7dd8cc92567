"""Softmaxes over groups of scores, such as the paths of one item."""

import numpy as np
import torch
from torch import Tensor

from ..arrays import Ints


def log_sum_exp(scores: Tensor, groups: Ints) -> Tensor:
    """One value for each distinct group, in the groups' order."""
    _, peaks, totals = _sum_below_peaks(scores, groups)
    return peaks + totals.log()


def log_softmax(scores: Tensor, groups: Ints) -> Tensor:
    """Each score's log-probability within its group."""
    rows, peaks, totals = _sum_below_peaks(scores, groups)
    return scores - peaks[rows] - totals.log()[rows]


def _sum_below_peaks(scores: Tensor, groups: Ints) -> tuple[Tensor, Tensor, Tensor]:
    """Each score's row in the other two: its group's peak, and its sum of exp(score - peak)."""
    distinct, numbers = np.unique(groups, return_inverse=True)
    rows, zeros = torch.as_tensor(numbers, device=scores.device), scores.new_zeros(len(distinct))
    peaks = zeros.scatter_reduce(0, rows, scores.detach(), "amax", include_self=False)
    return rows, peaks, zeros.index_add(0, rows, (scores - peaks[rows]).exp())
