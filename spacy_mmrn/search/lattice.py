"""Exact search on weighted acyclic graphs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from . import kernels
from .paths import Paths


@dataclass(frozen=True)
class Lattice:
    """A batch of acyclic graphs over numbered positions.

    An action takes an arc with a tag, and has the id `arc * n_tags + tag`. Item `i`'s paths lead
    from position `bounds[i]` to `bounds[i + 1]`. A path scores its actions plus the transitions
    between their tags, and `-inf` forbids either. An item with no allowed path gets none.
    Search takes O(arcs * tags + positions * tags ** 2) time.
    """

    bounds: Ints  # (items + 1,) from 0
    starts: Ints  # (arcs,) in ascending order
    ends: Ints  # (arcs,) each after its start and within its item
    scores: Floats  # (arcs, tags)
    transitions: Floats  # (tags, tags), previous tag first

    @classmethod
    def chain(cls, bounds: Ints, scores: Floats, transitions: Floats) -> Lattice:
        """The lattice for tagging: one arc from each position to the next."""
        positions = np.arange(bounds[-1] + 1)
        return cls(bounds, positions[:-1], positions[1:], scores, transitions)

    @property
    def n_tags(self) -> int:
        return self.scores.shape[1]

    @cached_property
    def first_arcs(self) -> Ints:
        """For each position, the first arc that starts there or later."""
        return np.searchsorted(self.starts, np.arange(self.bounds[-1] + 1))

    @cached_property
    def _graph(self) -> kernels.Graph:
        # One dtype and layout, as numba compiles anew for each. The extra row starts a path.
        transitions = np.zeros((self.n_tags + 1, self.n_tags))
        transitions[:-1] = self.transitions
        return kernels.Graph(
            np.ascontiguousarray(self.bounds, dtype=np.int64),
            self.first_arcs,
            np.ascontiguousarray(self.ends, dtype=np.int64),
            np.ascontiguousarray(self.scores, dtype=np.float32),
            transitions,
        )

    @cached_property
    def completions(self) -> Floats:
        """(positions + 1, tags + 1): the best score to come from a position, given the last tag.

        An item's own end, which is also the next item's start, holds 0.
        """
        return kernels.completions(self._graph, False)

    def best(self, k: int = 1) -> Paths:
        """Each item's `k` best paths, best first."""
        return self._paths(*kernels.k_best(self._graph, self.completions, k))

    def sample(self, k: int, rng: np.random.Generator) -> Paths:
        """`k` independent paths an item, each with probability proportional to exp(score)."""
        table = kernels.completions(self._graph, True)
        return self._paths(*kernels.sample(self._graph, table, rng.random((k, self.bounds[-1]))))

    @cached_property
    def regrets(self) -> Floats:
        """(arcs, tags): how far the best path through an action falls below its item's best.

        These are the max-marginals, shifted so that float32 holds them on the longest input.
        """
        return kernels.regrets(self._graph, self.completions)

    def margins(self, paths: Paths) -> Floats:
        """For each action of `paths` (one an item): best score with it less best without it."""
        return kernels.margins(self._graph, self.regrets, paths.actions)

    def reweighted(self, score_weight: float, bonus: Floats | float = 0.0) -> Lattice:
        """The same graphs, scoring `score_weight * f + bonus`. The weight must be positive."""
        return replace(
            self,
            scores=score_weight * self.scores + bonus,
            transitions=score_weight * self.transitions,
        )

    def transitions_of(self, paths: Paths) -> tuple[Ints, Ints]:
        """Every transition that `paths` make: its path, and its index in the flattened table."""
        owners, tags = paths.owners, paths.actions % self.n_tags
        linked = owners[1:] == owners[:-1]
        return owners[1:][linked], (tags[:-1] * self.n_tags + tags[1:])[linked]

    def score(self, paths: Paths) -> Floats:
        owners, moves = self.transitions_of(paths)
        between = np.bincount(owners, self.transitions.ravel()[moves], len(paths))
        return paths.total(self.scores.ravel()[paths.actions]) + between

    @staticmethod
    def _paths(items: Ints, offsets: Ints, actions: Ints, scores: Floats) -> Paths:
        return Paths(items, offsets, actions, scores, np.zeros(len(items)))
