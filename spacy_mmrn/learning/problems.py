"""What an objective needs of a task, and its form for lattices."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from ..arrays import Floats
from ..search import Lattice, LatticeStepper, Paths, beam_search
from .reward import Reward

# How many best and how many sampled paths a delayed reward gets to judge.
POOL_SIZE = 16
# Then, this many times, it judges the paths that differ least from the best one so far.
CLIMBS, NEIGHBOURS = 3, 24


class Problem(Protocol):
    """One batch's search space, scorer and reward. Paths come back with both f and R filled in."""

    def search(self, *, score_weight: float, reward_weight: float, k: int = 1) -> Paths:
        """Each item's `k` best paths by `score_weight * f + reward_weight * R`, best first.

        An item with nothing to learn from may have none.
        """

    def sample(self, k: int) -> Paths:
        """`k` paths an item, drawn with probability proportional to exp(f)."""

    def score(self, paths: Paths) -> Tensor:
        """f of each path, with gradients."""


def search_lattice(lattice: Lattice, beam_width: int, k: int = 1) -> Paths:
    """Each item's `k` best paths: exactly if `beam_width` is 0, else by beam."""
    if beam_width == 0:
        return lattice.best(k)
    return beam_search(LatticeStepper(lattice), beam_width, k=k)


@dataclass(frozen=True)
class LatticeProblem:
    """`lattice` holds the host's copy of `scores` and `transitions`, with masks applied."""

    lattice: Lattice
    scores: Tensor
    transitions: Tensor | None
    reward: Reward
    rng: np.random.Generator
    beam_width: int = 0

    @classmethod
    def choices(cls, scores: Tensor, rewards: Floats, rng: np.random.Generator) -> LatticeProblem:
        """Each row is an item that takes one column. A score of -inf forbids it."""
        n_items, n_tags = scores.shape
        table, free = scores.numpy(force=True), np.zeros((n_tags, n_tags))
        lattice = Lattice.chain(np.arange(n_items + 1), table, free)
        return cls(lattice, scores, None, Reward(rewards.astype(np.float32)), rng)

    @classmethod
    def takings(cls, scores: Tensor, gains: Floats, rng: np.random.Generator) -> LatticeProblem:
        """Each element is an item that is taken or left. Leaving it scores and earns 0."""
        table = torch.stack([torch.zeros_like(scores), scores], dim=1)
        return cls.choices(table, np.column_stack([np.zeros(len(gains)), gains]), rng)

    def search(self, *, score_weight: float, reward_weight: float, k: int = 1) -> Paths:
        immediate = self.reward.immediate
        bonus = 0.0 if immediate is None else reward_weight * immediate
        weighted = self.lattice.reweighted(score_weight, bonus)
        if self.reward.delayed is None:
            return self._judged(search_lattice(weighted, self.beam_width, k))
        best = search_lattice(weighted, self.beam_width, max(k, POOL_SIZE))
        pool = Paths.join([best, self.lattice.sample(POOL_SIZE, self.rng)]).distinct()
        top = partial(Paths.top, score_weight=score_weight, reward_weight=reward_weight)
        pool = top(self._judged(pool), k)
        # A poor model finds a high reward only by climbing. A low one is never far away.
        for _ in range(CLIMBS if reward_weight > 0 else 0):
            neighbours = self._judged(self._neighbours(top(pool, 1)))
            pool = top(Paths.join([pool, neighbours]).distinct(), k)
        return pool

    def _neighbours(self, paths: Paths) -> Paths:
        """Paths that change few actions: the likeliest such changes, give or take some noise."""
        scores = self.lattice.scores
        spread = np.ptp(scores[np.isfinite(scores)]) if len(paths.actions) else 0.0
        bonus = self.rng.gumbel(size=scores.shape)
        bonus.ravel()[paths.actions] = 10 + spread
        return self.lattice.reweighted(1.0, bonus).best(NEIGHBOURS)

    def sample(self, k: int) -> Paths:
        return self._judged(self.lattice.sample(k, self.rng))

    def score(self, paths: Paths) -> Tensor:
        device = self.scores.device
        total = torch.zeros(len(paths), dtype=torch.float64, device=device)
        terms = [(self.scores, paths.owners, paths.actions)]
        if self.transitions is not None:
            terms.append((self.transitions, *self.lattice.transitions_of(paths)))
        for table, owners, indices in terms:
            values = table.flatten().index_select(0, torch.as_tensor(indices, device=device))
            total = total.index_add(0, torch.as_tensor(owners, device=device), values.double())
        return total

    def _judged(self, paths: Paths) -> Paths:
        return replace(paths, scores=self.lattice.score(paths), rewards=self.reward(paths))


@dataclass(frozen=True)
class SampledProblem(LatticeProblem):
    """For a delayed reward that runs a network: it judges the best path and a few samples, once."""

    samples: int = 4

    def search(self, *, score_weight: float, reward_weight: float, k: int = 1) -> Paths:
        return self._pool.top(k, score_weight=score_weight, reward_weight=reward_weight)

    def sample(self, k: int) -> Paths:
        """There are `samples` an item, whatever `k` is."""
        return self._pool.take(np.arange(len(self._pool) // (self.samples + 1), len(self._pool)))

    @cached_property
    def _pool(self) -> Paths:
        best = search_lattice(self.lattice, self.beam_width)
        return self._judged(Paths.join([best, self.lattice.sample(self.samples, self.rng)]))
