"""Bounds that questions imply with a word: "major cities" are those over some population.

No query answers such a question until the bound is known. But some query returns a superset of
its answers, and a gap in their values parts the answers from the rest. A value that lies in the
gaps of several questions becomes a constraint open to all, and rewards teach when to use it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..kb.execution import Graph, judge
from ..kb.literals import Kind
from ..kb.steps import Op
from .records import Frontier

MIN_QUESTIONS = 3
MAX_THRESHOLDS = 4  # for each relation and direction


class Gap(NamedTuple):
    """Any bound strictly between `low` and `high` picks out a question's answers."""

    relation: int
    op: Op
    low: float
    high: float


def gaps_in(graph: Graph, frontier: Frontier, answers: np.ndarray) -> Iterator[Gap]:
    own = np.unique(graph.relations[graph.offsets[answers[0]] : graph.offsets[answers[0] + 1]])
    relations = own[graph.scales[own] == Kind.NUMBER].tolist()
    for start, end in frontier.states[["start", "end"]].tolist() if relations else ():
        if end - start <= len(answers):
            continue
        nodes = frontier.pool[start:end]
        places = np.searchsorted(nodes, answers) % len(nodes)
        for relation in relations if np.array_equal(nodes[places], answers) else ():
            values = judge(graph, nodes, int(Op.LARGEST), relation, -1, 0.0, 0.0)[0]
            inside, outside = values[places], np.delete(values, places)
            outside = outside[~np.isnan(outside)]
            if len(outside) and outside.max() < inside.min():
                yield Gap(relation, Op.ABOVE, outside.max(), inside.min())
            elif len(outside) and inside.max() < outside.min():
                yield Gap(relation, Op.BELOW, inside.max(), outside.min())


def agree_on_thresholds(questions: Iterable[Iterable[Gap]]) -> list[tuple[int, Op, float]]:
    """The relations, comparisons and bounds that the gaps of enough questions share."""
    groups = defaultdict(list)
    for question, gaps in enumerate(questions):
        for gap in set(gaps):
            groups[gap.relation, gap.op].append((question, gap.low, gap.high))
    agreed = []
    for (relation, op), rows in sorted(groups.items()):
        owners, lows, highs = np.array(rows).T
        for _ in range(MAX_THRESHOLDS):
            covering = [(lows <= low) & (low < highs) for low in np.unique(lows)]
            best = max(covering, key=lambda gaps: len(set(owners[gaps])), default=None)
            if best is None or len(set(owners[best])) < MIN_QUESTIONS:
                break
            agreed.append((relation, op, _roundest(lows[best].max(), highs[best].min())))
            left = ~np.isin(owners, owners[best])
            owners, lows, highs = owners[left], lows[left], highs[left]
    return agreed


def _roundest(low: float, high: float) -> float:
    middle = float(low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    return next((value for value in rounded if low < value < high), middle)
