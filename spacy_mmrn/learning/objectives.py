"""The objectives. Each returns a batch's loss, summed over its items."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..search import Paths
from .problems import Problem
from .registry import objectives

Objective = Callable[[Problem], Tensor]

# Epsilon of the paper's equation 1: the scores only break ties between rewards.
TIE_BREAK = 1e-5
SAMPLES = 15


@dataclass(frozen=True)
class MaxMargin:
    """Algorithm 1: max(0, f(h^) - R(h^) - f(h*) + R(h*)), over the most violated paths h^."""

    violations: int = 1

    def __call__(self, problem: Problem) -> Tensor:
        references = problem.search(score_weight=TIE_BREAK, reward_weight=1.0)
        violated = problem.search(score_weight=1.0, reward_weight=-1.0, k=self.violations)
        violated = violated.take(np.flatnonzero(np.isin(violated.items, references.items)))
        scores = problem.score(Paths.join([references, violated]))
        reference_of = np.searchsorted(references.items, violated.items)
        gaps = scores.new_tensor(references.rewards[reference_of] - violated.rewards)
        losses = scores[len(references) :] - scores[reference_of] + gaps
        # An inexact search may find its best reward second; that path is no violation.
        return (losses.relu() * (gaps >= 0)).sum() / self.violations


def reinforce(problem: Problem) -> Tensor:
    """The policy gradient, with the mean reward of an item's samples as the baseline.

    The advantages sum to zero, so the partition function drops out of log p(h) = f(h) - log Z.
    """
    samples = problem.sample(SAMPLES)
    _, items, counts = np.unique(samples.items, return_inverse=True, return_counts=True)
    advantages = samples.rewards - (np.bincount(items, samples.rewards) / counts)[items]
    scores = problem.score(samples)
    return -(scores * scores.new_tensor(advantages / counts[items])).sum()


def reinforce_plus(problem: Problem) -> Tensor:
    """The expected reward, with probabilities renormalised over an item's distinct samples."""
    samples = problem.sample(SAMPLES).distinct()
    scores = problem.score(samples)
    items = torch.as_tensor(samples.items, device=scores.device)
    zeros = scores.new_zeros(int(samples.items.max(initial=0)) + 1)
    peaks = zeros.scatter_reduce(0, items, scores.detach(), "amax", include_self=False)
    weights = (scores - peaks[items]).exp()
    probabilities = weights / zeros.index_add(0, items, weights)[items]
    return -(probabilities * scores.new_tensor(samples.rewards)).sum()


objectives.register("max-margin", func=MaxMargin())
objectives.register("reinforce", func=reinforce)
objectives.register("reinforce+", func=reinforce_plus)
