"""Running a query's steps on the store's arrays. A set of nodes is a sorted int32 array.

A `relation` here is directed, as in the store: 2r runs forward and 2r + 1 backward.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..jit import kernel
from .literals import Kind
from .steps import Op

if TYPE_CHECKING:
    from .store import KnowledgeBase

# Up to this many nodes, sorting them beats sweeping a bitmap of the whole graph.
SORT_LIMIT = 256


class Graph(NamedTuple):
    """The arrays of a knowledge base, in a form that kernels take."""

    offsets: np.ndarray
    relations: np.ndarray
    targets: np.ndarray
    kinds: np.ndarray
    values: np.ndarray
    type_offsets: np.ndarray
    types: np.ndarray
    member_offsets: np.ndarray
    members: np.ndarray
    scales: np.ndarray  # per directed relation: NUMBER or DATE if it can be ordered, else 0

    @classmethod
    def of(cls, kb: KnowledgeBase) -> Graph:
        numbers, dates = kb.relation_kinds[:, Kind.NUMBER], kb.relation_kinds[:, Kind.DATE]
        scales = np.zeros(2 * len(numbers), np.uint8)
        scales[::2] = np.where(dates > numbers, Kind.DATE, np.where(numbers, Kind.NUMBER, 0))
        return cls._make([*(np.asarray(getattr(kb, name)) for name in cls._fields[:-1]), scales])


@kernel
def lower_bound(values: np.ndarray, start: int, end: int, value: int) -> int:
    """The first place in the sorted `values[start:end]` that holds `value` or more."""
    while start < end:
        middle = (start + end) >> 1
        if values[middle] < value:
            start = middle + 1
        else:
            end = middle
    return start


@kernel
def holds(values: np.ndarray, start: int, end: int, value: int) -> bool:
    place = lower_bound(values, start, end, value)
    return place < end and values[place] == value


@kernel
def run_end(relations: np.ndarray, start: int, end: int) -> int:
    """Where the run of edges that begins at `start` ends. Most runs are short, so gallop."""
    relation, stride = relations[start], 1
    while start + stride < end and relations[start + stride] == relation:
        start += stride
        stride *= 2
    return lower_bound(relations, start + 1, min(start + stride, end), relation + 1)


@kernel
def edges_of(
    offsets: np.ndarray, relations: np.ndarray, node: int, relation: int
) -> tuple[int, int]:
    """The range of a node's edges of one relation."""
    end = offsets[node + 1]
    start = lower_bound(relations, offsets[node], end, relation)
    if start == end or relations[start] != relation:
        return start, start
    return start, run_end(relations, start, end)


@kernel
def _distinct(nodes: np.ndarray, n_nodes: int) -> np.ndarray:
    """Sort `nodes` and drop repeats, in place."""
    size = 0
    if len(nodes) <= SORT_LIMIT:
        for node in nodes:
            place = lower_bound(nodes, 0, size, node)
            if place == size or nodes[place] != node:
                for later in range(size, place, -1):
                    nodes[later] = nodes[later - 1]
                nodes[place] = node
                size += 1
        return nodes[:size]
    bitmap = np.zeros((n_nodes >> 6) + 1, np.int64)
    for node in nodes:
        bitmap[node >> 6] |= 1 << (node & 63)
    for word in range(len(bitmap)):
        if bitmap[word]:
            for bit in range(64):
                if bitmap[word] >> bit & 1:
                    nodes[size] = (word << 6) + bit
                    size += 1
    return nodes[:size]


@kernel
def _follow(
    graph: Graph, nodes: np.ndarray, relation: int, left_out: int, budget: int
) -> tuple[np.ndarray, bool]:
    offsets, relations, targets = graph.offsets, graph.relations, graph.targets
    runs, total = np.empty((len(nodes), 2), np.int64), 0
    for row, node in enumerate(nodes):
        runs[row, 0], runs[row, 1] = edges_of(offsets, relations, node, relation)
        total += runs[row, 1] - runs[row, 0]
    reached, size = np.empty(min(total, budget), np.int32), 0
    for row in range(len(nodes)):
        for edge in range(runs[row, 0], min(runs[row, 1], runs[row, 0] + len(reached) - size)):
            if targets[edge] != left_out:
                reached[size] = targets[edge]
                size += 1
    if len(nodes) == 1:
        return reached[:size], total > budget
    return _distinct(reached[:size], len(graph.kinds)), total > budget


@kernel
def _merit(op: int, value: float, low: float, high: float) -> float:
    """How well a value meets a constraint: NaN if it fails; of the others the highest are kept."""
    if op == Op.LARGEST:
        return value
    if op == Op.SMALLEST:
        return -value
    if op == Op.WITHIN:
        passes = low <= value <= high
    elif op in (Op.ABOVE, Op.AT_MOST):
        passes = (value > high) == (op == Op.ABOVE)
    else:
        passes = (value < low) == (op == Op.BELOW)
    return 0.0 if passes else np.nan


@kernel
def judge(
    graph: Graph, nodes: np.ndarray, op: int, relation: int, argument: int, low: float, high: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's merit under a constraint, and the neighbour that earns it (or -1).

    `argument` is the type of TYPE and the node of HAS. A comparison is with `low` and `high`,
    or with the same relation's values for `argument` if that is a node.
    """
    offsets, relations, targets = graph.offsets, graph.relations, graph.targets
    kinds, values, type_offsets, types = graph.kinds, graph.values, graph.type_offsets, graph.types
    merits, witnesses = np.empty(len(nodes)), np.empty(len(nodes), np.int32)
    scale = 0 if op == Op.TYPE else graph.scales[relation]
    if Op.WITHIN <= op <= Op.AT_MOST and argument >= 0:
        low, high = -np.inf, np.inf  # beating any one of the node's values is enough
        start, end = edges_of(offsets, relations, argument, relation)
        for target in targets[start:end]:
            if kinds[target] == scale:
                low, high = max(low, values[target]), min(high, values[target])
    for row, node in enumerate(nodes):
        best, witness = np.nan, -1
        if op == Op.TYPE:
            if node + 1 < len(type_offsets) and holds(
                types, type_offsets[node], type_offsets[node + 1], argument
            ):
                best = 0.0
        else:
            start, end = edges_of(offsets, relations, node, relation)
            if op == Op.HAS:
                if holds(targets, start, end, argument):
                    best, witness = 0.0, argument
            elif op >= Op.MOST:
                best = float(end - start if op == Op.MOST else start - end)
            else:
                for target in targets[start:end]:
                    merit = _merit(op, values[target], low, high)
                    if kinds[target] == scale and not (np.isnan(merit) or merit <= best):
                        best, witness = merit, target
        merits[row], witnesses[row] = best, witness
    return merits, witnesses


@kernel
def apply_step(
    graph: Graph,
    nodes: np.ndarray,
    topic: int,
    op: int,
    relation: int,
    argument: int,
    low: float,
    high: float,
    budget: int,
) -> tuple[np.ndarray, bool]:
    """The nodes after a step, and whether it was cut short at `budget` edges or members."""
    if op in (Op.FOLLOW, Op.OTHERS):
        return _follow(graph, nodes, relation, topic if op == Op.OTHERS else -1, budget)
    if op == Op.MEMBERS:
        start, end = graph.member_offsets[argument], graph.member_offsets[argument + 1]
        return graph.members[start : min(end, start + budget)].copy(), end - start > budget
    if op == Op.TOPIC:
        kept = np.empty(1, np.int32)
        kept[0] = argument
        return kept, False
    kept, size = nodes.copy(), 0
    if op == Op.STOP:
        for node in nodes:
            if graph.kinds[node] != Kind.MEDIATOR:
                kept[size] = node
                size += 1
    elif op in (Op.NO_TOPIC, Op.COUNT):
        size = len(nodes)
    elif op == Op.HAS and graph.offsets[argument + 1] - graph.offsets[argument] < len(nodes):
        # From the other end, as the nodes may be all the members of a type.
        start, end = edges_of(graph.offsets, graph.relations, argument, relation ^ 1)
        for node in graph.targets[start:end]:
            if holds(nodes, 0, len(nodes), node):
                kept[size] = node
                size += 1
    else:
        merits, best = judge(graph, nodes, op, relation, argument, low, high)[0], -np.inf
        for row, node in enumerate(nodes):
            if merits[row] > best:
                best, size = merits[row], 0
            if merits[row] == best:
                kept[size] = node
                size += 1
    return kept[:size], False


@kernel
def shared(
    targets: np.ndarray, start: int, end: int, nodes: np.ndarray, limit: int
) -> tuple[int, int]:
    """How many nodes, up to `limit`, are in both `targets[start:end]` and `nodes`; and the last."""
    count, last = 0, -1
    walk_edges = end - start < len(nodes)
    for step in range(min(end - start, len(nodes))):
        node = targets[start + step] if walk_edges else nodes[step]
        if holds(nodes, 0, len(nodes), node) if walk_edges else holds(targets, start, end, node):
            count, last = count + 1, node
            if count == limit:
                break
    return count, last


@kernel
def predecessors(graph: Graph, before: np.ndarray, relation: int, after: np.ndarray) -> np.ndarray:
    """For each of `after`, a node of the set `before` that `relation` joins to it."""
    found = np.empty(len(after), np.int32)
    for row, node in enumerate(after):
        start, end = edges_of(graph.offsets, graph.relations, node, relation ^ 1)
        found[row] = shared(graph.targets, start, end, before, 1)[1]
    return found
