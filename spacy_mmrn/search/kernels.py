"""The dynamic programs behind `Lattice`.

All rest on one table, `completions`, filled from right to left. With it, a walk from left to
right knows the worth of every choice, so there are no back-pointers. Sums are float64, which
keeps ties apart over a million actions.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..jit import kernel

Found = tuple[Ints, Ints, Ints, Floats]  # the items, offsets, actions and scores of `Paths`


class Graph(NamedTuple):
    bounds: Ints
    first_arcs: Ints
    ends: Ints
    scores: Floats
    transitions: Floats  # (tags + 1, tags): the last row, of zeros, is for a path's first action


@kernel
def completions(graph: Graph, summed: bool) -> Floats:
    """The best score, or with `summed` the log-sum-exp, of the ways from a position to the end.

    Column `t` is for arriving with tag `t`, the last column for starting there. Nothing of an
    item arrives at its start, so that row's other columns serve the previous item's end.
    """
    bounds, first_arcs, ends, scores, transitions = graph
    n_tags = scores.shape[1]
    table = np.zeros((bounds[-1] + 1, n_tags + 1))
    into = np.ascontiguousarray(transitions.T)
    leaving, best = np.empty(n_tags), np.empty(n_tags + 1)
    for item in range(len(bounds) - 1):
        for position in range(bounds[item + 1] - 1, bounds[item] - 1, -1):
            leaving[:] = -np.inf
            for arc in range(first_arcs[position], first_arcs[position + 1]):
                for tag in range(n_tags):
                    value = scores[arc, tag] + table[ends[arc], tag]
                    leaving[tag] = (
                        np.logaddexp(leaving[tag], value) if summed else max(leaving[tag], value)
                    )
            best[:] = -np.inf
            for tag in range(n_tags):
                value = leaving[tag]
                if summed:
                    for last in range(n_tags + 1):
                        best[last] = np.logaddexp(best[last], into[tag, last] + value)
                else:
                    for last in range(n_tags + 1):
                        best[last] = max(best[last], into[tag, last] + value)
            for last in range(0 if position > bounds[item] else n_tags, n_tags + 1):
                table[position, last] = best[last]
    return table


@kernel
def _item_total(graph: Graph, table: Floats, item: int) -> float:
    start = graph.bounds[item]
    return table[start, -1] if start < graph.bounds[item + 1] else 0.0


@kernel
def _walk(
    graph: Graph, table: Floats, position: int, last: int, end: int, dice: Floats, out: Ints
) -> tuple[int, float]:
    """Write the best way to `end`, or one drawn with `dice`. Returns its length and score."""
    _, first_arcs, ends, scores, transitions = graph
    n_tags = scores.shape[1]
    length, total = 0, 0.0
    while position < end:
        chosen, best, mass = -1, -np.inf, 0.0
        for arc in range(first_arcs[position], first_arcs[position + 1]):
            for tag in range(n_tags):
                value = transitions[last, tag] + (scores[arc, tag] + table[ends[arc], tag])
                if len(dice) == 0:
                    if value > best:
                        chosen, best = arc * n_tags + tag, value
                elif value > -np.inf and mass <= dice[position]:
                    chosen = arc * n_tags + tag
                    mass += np.exp(value - table[position, last])
        arc, tag = divmod(chosen, n_tags)
        total += transitions[last, tag] + scores[arc, tag]
        out[length] = chosen
        length, position, last = length + 1, ends[arc], tag
    return length, total


@kernel
def _make_room(graph: Graph, k: int) -> Found:
    n_paths = k * (len(graph.bounds) - 1)
    return (
        np.empty(n_paths, np.int64),
        np.zeros(n_paths + 1, np.int64),
        np.empty(k * graph.bounds[-1], np.int64),
        np.empty(n_paths),
    )


@kernel
def sample(graph: Graph, table: Floats, dice: Floats) -> Found:
    items, offsets, actions, totals = _make_room(graph, len(dice))
    n, no_tag = 0, graph.scores.shape[1]
    for item in range(len(graph.bounds) - 1):
        if _item_total(graph, table, item) > -np.inf:
            start, end = graph.bounds[item], graph.bounds[item + 1]
            for draw in range(len(dice)):
                out = actions[offsets[n] :]
                length, totals[n] = _walk(graph, table, start, no_tag, end, dice[draw], out)
                items[n], offsets[n + 1] = item, offsets[n] + length
                n += 1
    return items[:n], offsets[: n + 1], actions[: offsets[n]], totals[:n]


@kernel
def k_best(graph: Graph, table: Floats, k: int) -> Found:
    """Every path but the best follows a better one, takes a detour, and then does its best."""
    bounds, first_arcs, ends, scores, transitions = graph
    n_tags = scores.shape[1]
    items, offsets, actions, totals = _make_room(graph, k)
    # The k best detours so far: their worth, and (path left, actions kept, action taken).
    worth, detours = np.empty(k), np.empty((k, 3), np.int64)
    n, no_dice = 0, np.empty(0)
    for item in range(len(bounds) - 1):
        worth[:] = -np.inf
        worth[0] = _item_total(graph, table, item)
        for rank in range(k):
            slot = np.argmax(worth)
            if not worth[slot] > -np.inf:
                break
            out = actions[offsets[n] :]
            position, last, fixed = bounds[item], n_tags, 0
            if rank > 0:
                parent, kept, action = detours[slot, 0], detours[slot, 1], detours[slot, 2]
                for step in range(kept):
                    out[step] = actions[offsets[parent] + step]
                out[kept] = action
                position, last, fixed = ends[action // n_tags], action % n_tags, kept + 1
            length = _walk(graph, table, position, last, bounds[item + 1], no_dice, out[fixed:])[0]
            items[n], totals[n], offsets[n + 1] = item, worth[slot], offsets[n] + fixed + length
            worth[slot] = -np.inf
            for step in range(fixed, fixed + length if rank < k - 1 else 0):
                before = totals[n] - table[position, last]
                for action in range(
                    first_arcs[position] * n_tags, first_arcs[position + 1] * n_tags
                ):
                    arc, tag = divmod(action, n_tags)
                    value = (
                        before + transitions[last, tag] + scores[arc, tag] + table[ends[arc], tag]
                    )
                    if action != out[step] and value > worth[slot]:
                        worth[slot] = value
                        detours[slot, 0], detours[slot, 1], detours[slot, 2] = n, step, action
                        slot = np.argmin(worth)
                position, last = ends[out[step] // n_tags], out[step] % n_tags
            n += 1
    return items[:n], offsets[: n + 1], actions[: offsets[n]], totals[:n]


@kernel
def regrets(graph: Graph, table: Floats) -> Floats:
    bounds, first_arcs, ends, scores, transitions = graph
    n_tags = scores.shape[1]
    out = np.full(scores.shape, np.inf, np.float32)
    # The least regret with which a position is reached by each tag.
    reached = np.full(table.shape, np.inf, np.float32)
    entering = np.empty(n_tags)
    for item in range(len(bounds) - 1):
        for position in range(bounds[item], bounds[item + 1]):
            if position == bounds[item]:
                reached[position, :] = np.inf
                reached[position, n_tags] = 0.0
            entering[:] = np.inf
            for last in range(n_tags + 1):
                if reached[position, last] < np.inf and table[position, last] > -np.inf:
                    before = reached[position, last] + table[position, last]
                    for tag in range(n_tags):
                        entering[tag] = min(entering[tag], before - transitions[last, tag])
            for arc in range(first_arcs[position], first_arcs[position + 1]):
                end = ends[arc]
                for tag in range(n_tags):
                    out[arc, tag] = entering[tag] - scores[arc, tag] - table[end, tag]
                    reached[end, tag] = min(reached[end, tag], out[arc, tag])
    return out


@kernel
def margins(graph: Graph, regrets: Floats, actions: Ints) -> Floats:
    """A path lacks an action exactly when another of its actions covers that one's start."""
    bounds, first_arcs, ends, scores, _ = graph
    n_tags = scores.shape[1]
    taken = np.full(len(ends), -1)
    for action in actions:
        taken[action // n_tags] = action % n_tags
    # By position: the least regret of an arc that covers it, with a tag that was not taken.
    rivals, starts = np.full(bounds[-1], np.inf), np.empty(len(ends), np.int64)
    for position in range(bounds[-1]):
        for arc in range(first_arcs[position], first_arcs[position + 1]):
            starts[arc], least = position, np.inf
            for tag in range(n_tags):
                if tag != taken[arc]:
                    least = min(least, regrets[arc, tag])
            for covered in range(position, ends[arc]):
                rivals[covered] = min(rivals[covered], least)
    out = np.empty(len(actions))
    for step, action in enumerate(actions):
        arc, tag = divmod(action, n_tags)
        out[step] = rivals[starts[arc]] - regrets[arc, tag]
    return out
