"""The objectives. Each returns a batch's loss, summed over its items."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from ..search import Paths
from .groups import log_softmax
from .problems import Problem
from .registry import objectives

Objective = Callable[[Problem], Tensor]

# Epsilon of the paper's equation 1: the scores only break ties between rewards.
TIE_BREAK = 1e-5
SAMPLES = 15


def max_margin(problem: Problem) -> Tensor:
    """Algorithm 1: max(0, f(h^) - R(h^) - f(h*) + R(h*)), for the most violated path h^."""
    references = problem.search(score_weight=TIE_BREAK, reward_weight=1.0)
    violated = problem.search(score_weight=1.0, reward_weight=-1.0)
    violated = violated.take(np.flatnonzero(np.isin(violated.items, references.items)))
    scores = problem.score(Paths.join([references, violated]))
    reference_of = np.searchsorted(references.items, violated.items)
    gaps = scores.new_tensor(references.rewards[reference_of] - violated.rewards)
    losses = scores[len(references) :] - scores[reference_of] + gaps
    # An inexact search may find its best reward second; that path is no violation.
    return (losses.relu() * (gaps >= 0)).sum()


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
    probabilities = log_softmax(scores, samples.items).exp()
    return -(probabilities * scores.new_tensor(samples.rewards)).sum()


objectives.register("max-margin", func=max_margin)
objectives.register("reinforce", func=reinforce)
objectives.register("reinforce+", func=reinforce_plus)
