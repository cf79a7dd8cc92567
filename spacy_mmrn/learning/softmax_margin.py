"""A max-margin objective for delayed rewards, which many paths may earn by accident."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..arrays import Floats, Ints, group_maxima
from ..search import Paths
from .problems import Problem
from .registry import objectives


@dataclass(frozen=True)
class SoftmaxMargin:
    """Algorithm 1 with both of its maxima softened, over the best `paths` of each search.

    The loss is log sum exp(f + cost) - log sum exp(f - sharpness * cost), where a path's cost is
    the reward that it falls short by. So all best-reward paths are references together, and the
    model's own scores settle which of them is meant. `sharpness` is 1 / epsilon of equation 1.
    """

    paths: int = 64
    sharpness: float = 3.0

    def __call__(self, problem: Problem) -> Tensor:
        references = problem.search(score_weight=1.0, reward_weight=self.sharpness, k=self.paths)
        violated = problem.search(score_weight=1.0, reward_weight=-1.0, k=self.paths)
        paths = Paths.join([references, violated]).distinct()
        scores, costs = problem.score(paths), shortfalls(paths)
        feared = log_sum_exp(scores + scores.new_tensor(costs), paths.items)
        hoped = log_sum_exp(scores - scores.new_tensor(self.sharpness * costs), paths.items)
        return (feared - hoped).sum()


def shortfalls(paths: Paths) -> Floats:
    """How far each path's reward is below the best of its item's."""
    return group_maxima(paths.items, paths.rewards.astype(np.float64)) - paths.rewards


def log_sum_exp(scores: Tensor, items: Ints) -> Tensor:
    """One value for each distinct item, in the items' order."""
    distinct, numbers = np.unique(items, return_inverse=True)
    groups, zeros = torch.as_tensor(numbers, device=scores.device), scores.new_zeros(len(distinct))
    peaks = zeros.scatter_reduce(0, groups, scores.detach(), "amax", include_self=False)
    return peaks + zeros.index_add(0, groups, (scores - peaks[groups]).exp()).log()


objectives.register("softmax-margin", func=SoftmaxMargin())
# With a soft reference, a rare label that the model ranks far down gets no gradient at all.
objectives.register("hard-softmax-margin", func=SoftmaxMargin(sharpness=1000.0))
