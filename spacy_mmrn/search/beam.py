"""Beam search over any space that can list a batch of states' actions."""

from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Bools, Floats, Ints, offsets_of, ranges, top_per_group
from .lattice import Lattice
from .paths import Paths


class Steps(NamedTuple):
    """Every action open to a batch of states, with an element for each in every array."""

    parents: Ints  # index into the states that were expanded
    actions: Ints
    states: Ints  # the state that the action leads to, as any handle that the stepper likes
    scores: Floats  # f(s, a); -inf forbids the action
    final: Bools  # the action completes its path
    rewards: Floats | None = None  # R(s, a); a delayed reward stands on the final action
    estimates: Floats | None = None  # approximate reward still to come; it only steers the beam
    barren: Bools | None = None  # no path through here earns a reward


class Stepper(Protocol):
    def start(self) -> tuple[Ints, Ints]:
        """The initial states: their items and their handles."""

    def expand(self, states: Ints) -> Steps:
        """Score the states' actions, in one call for the whole batch."""


def beam_search(
    stepper: Stepper,
    width: int,
    *,
    k: int = 1,
    score_weight: float = 1.0,
    reward_weight: float = 0.0,
    margin: float | None = None,
) -> Paths:
    """Each item's `k` best complete paths by `score_weight * f + reward_weight * R`, best first.

    An item keeps `width` unfinished paths from step to step; finished ones take no room.
    With a `margin`, it also drops those that far below its best, finished or not. Only the
    states that stay are expanded, so a stepper can put off their work until then.
    A search for reward (a positive `reward_weight`) drops barren actions, so an item with no
    reward within reach may get no path.
    """
    items, states = stepper.start()
    # One row for each unfinished path: the sums of its scores and of its rewards.
    sums, weights = np.zeros((len(items), 2)), np.array([score_weight, reward_weight])
    nodes = np.full(len(items), -1)
    tree, finished = _Tree(), [(items[:0], nodes[:0], sums[:0])]
    best_finished = np.full(items.max(initial=-1) + 1, -np.inf)
    while len(states):
        steps = stepper.expand(states)
        owners, sums = items[steps.parents], sums[steps.parents]
        sums[:, 0] += steps.scores
        if steps.rewards is not None:
            sums[:, 1] += steps.rewards
        allowed = sums[:, 0] > -np.inf
        if steps.barren is not None and reward_weight > 0:
            allowed &= ~steps.barren
        keys = np.where(allowed[:, None], sums, 0.0) @ weights
        if steps.estimates is not None:
            keys += reward_weight * np.where(steps.final, 0.0, steps.estimates)
        done, going = np.flatnonzero(allowed & steps.final), np.flatnonzero(allowed & ~steps.final)
        done = done[top_per_group(owners[done], keys[done], k)]
        going = going[top_per_group(owners[going], keys[going], width)]
        if margin is not None:
            np.maximum.at(best_finished, owners[done], keys[done])
            leaders = keys[going][np.searchsorted(owners[going], owners[going])]
            going = going[keys[going] >= np.maximum(leaders, best_finished[owners[going]]) - margin]
        if len(done):
            leaves = tree.grow(nodes[steps.parents[done]], steps.actions[done])
            finished.append((owners[done], leaves, sums[done]))
        nodes = tree.grow(nodes[steps.parents[going]], steps.actions[going])
        items, states, sums = owners[going], steps.states[going], sums[going]
    items, nodes, sums = (np.concatenate(column) for column in zip(*finished, strict=True))
    best = top_per_group(items, sums @ weights, k)
    return Paths(items[best], *tree.trace(nodes[best]), sums[best, 0], sums[best, 1])


class _Tree:
    """The actions that stayed in the beam, each with the node before it (-1 for none)."""

    def __init__(self) -> None:
        self.parents, self.actions = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        self.size = 0

    def grow(self, parents: Ints, actions: Ints) -> Ints:
        self.parents.append(parents)
        self.actions.append(actions)
        self.size += len(actions)
        return np.arange(self.size - len(actions), self.size)

    def trace(self, leaves: Ints) -> tuple[Ints, Ints]:
        """The offsets and actions of the paths that end in `leaves`."""
        parents, owners = np.concatenate(self.parents), np.arange(len(leaves))
        visited, nodes = [(owners, leaves)], leaves
        while len(nodes):
            nodes = parents[nodes]
            owners, nodes = owners[nodes >= 0], nodes[nodes >= 0]
            visited.append((owners, nodes))
        owners, nodes = (np.concatenate(column) for column in zip(*visited, strict=True))
        # A node is younger than its parent, so sorting by node puts a path in order.
        actions = np.concatenate(self.actions)[nodes[np.lexsort((nodes, owners))]]
        return offsets_of(np.bincount(owners, minlength=len(leaves))), actions


class LatticeStepper:
    """A lattice as a stepper. A state is a position and the last tag.

    Empty items get no path. As in the paper, paths that reach the same state are not merged.
    """

    def __init__(self, lattice: Lattice, rewards: Floats | None = None) -> None:
        self.lattice, self.rewards = lattice, rewards
        self.transitions = np.vstack([lattice.transitions, np.zeros(lattice.n_tags)])
        self.is_end = np.zeros(lattice.bounds[-1] + 1, dtype=bool)
        self.is_end[lattice.bounds] = True

    def start(self) -> tuple[Ints, Ints]:
        bounds, n_tags = self.lattice.bounds, self.lattice.n_tags
        items = np.flatnonzero(np.diff(bounds))
        return items, bounds[items] * (n_tags + 1) + n_tags

    def expand(self, states: Ints) -> Steps:
        lattice, n_tags = self.lattice, self.lattice.n_tags
        positions, last_tags = np.divmod(states, n_tags + 1)
        first = lattice.first_arcs[positions]
        counts = lattice.first_arcs[positions + 1] - first
        arcs, parents = ranges(first, counts), np.repeat(np.arange(len(states)), counts)
        scores = lattice.scores[arcs] + self.transitions[last_tags[parents]]
        # Dead ends are left out, or a narrow beam could lose every path.
        can_finish = lattice.completions[lattice.ends[arcs], :n_tags] > -np.inf
        rows, tags = np.nonzero((scores > -np.inf) & can_finish)
        arcs, ends = arcs[rows], lattice.ends[arcs[rows]]
        return Steps(
            parents=parents[rows],
            actions=arcs * n_tags + tags,
            states=ends * (n_tags + 1) + tags,
            scores=scores[rows, tags],
            final=self.is_end[ends],
            rewards=None if self.rewards is None else self.rewards[arcs, tags],
        )
