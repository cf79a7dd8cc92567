"""The answer-guided search that finds, without a model, which moves can lead to a reward.

It is a breadth-first search over sets of nodes. Queries that return the same set share one state,
so the many ways to a set cost nothing extra, and the model chooses among them later. States are
ranked by an approximate reward, their nearness to the answers, and dropped where that is zero
(the paper's section 4.3). The result does not depend on the model, so it is computed once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..jit import int64, kernel
from ..kb.execution import Graph, edges_of
from ..kb.steps import Op
from .moves import SAMPLED_NODES, list_moves
from .questions import Questions
from .records import Frontier, Limits, blank_moves, root_frontier
from .rewards import Gold, answer_rewards
from .thresholds import Gap, gaps_in
from .transitions import make_moves, mix, set_keys

# The states kept at one depth. Nearness can't tell which superlative or count is the right one,
# so where those are possible the search is wider.
WIDTH, BLIND_WIDTH = 24, 128
TRIALS = 4  # moves executed for each state kept
MARKED_EDGES = 30_000  # followed back from the answers, for each distance
LOOKED_AT = 256  # targets of a hop
GUIDE_SIZE, MAX_GAPS = 1024, 16
KEPT_SHARE = 0.3  # of the best value: a move that leads to less is left out of the guide
DISCOUNT = 0.97  # for each step, so that of equal queries the shorter is preferred
# A node's nearness is 0 if it is far from every answer, else one of these.
TWO_HOPS, ONE_HOP, ANSWER = 1, 2, 3


class Guide(NamedTuple):
    """The discounted best reward within reach after each move worth making, by `edge_keys`."""

    keys: np.ndarray
    values: np.ndarray
    best: float  # the highest reward found
    mention: int  # the tokens that name the best query's topic; 0 if it can do without one
    gaps: Sequence[Gap] = ()  # if no query is perfect: the bounds that would make one so


@kernel
def edge_keys(states: np.ndarray, moves: np.ndarray) -> np.ndarray:
    keys = np.empty(len(moves), np.int64)
    for row, move in enumerate(moves):
        state = states[move.state]
        keys[row] = mix(mix(state.digest, int64(state.topic)), move.key)
    return keys


def find_guide(question: Questions, gold: Gold, limits: Limits, nearness: np.ndarray) -> Guide:
    """Search for one question. `nearness` is scratch space: zeros, one for each node."""
    graph, menu = question.schema.graph, question.schema.menu
    marked = _mark(graph, gold.nodes, nearness)
    # Any set might have the right size, so nothing steers the search for a count.
    floor = 0.3 if gold.number >= 0 else 0.0
    width = BLIND_WIDTH if floor or graph.scales.any() else WIDTH
    frontier, moves = root_frontier(np.zeros(1, np.int32)), question.first_moves()
    numbers, promises, known = np.zeros(1, np.int64), np.ones(1), {0: 0}
    edges, visited, is_perfect = [], [], False
    for depth in range(limits.hops + limits.constraints + 3):
        keys, sources = edge_keys(frontier.states, moves), numbers[moves["state"]]
        ends = np.flatnonzero(moves["op"] >= Op.COUNT)
        rewards = answer_rewards(graph, frontier, moves[ends], gold)
        edges.append((keys[ends], sources[ends], np.full(len(ends), -1), rewards))
        if is_perfect:  # one depth more is searched, as the shortest query may be an accident
            break
        is_perfect = rewards.max(initial=0) == 1
        ahead = 0 if is_perfect else limits.hops
        hopes = _hopes(graph, frontier, moves, promises, nearness, limits.hops, ahead, floor)
        tried = _best(hopes, TRIALS * width if depth else len(hopes))
        frontier = make_moves(graph, frontier, moves[tried], limits.budget)
        promises = _promises(frontier, nearness, gold.size, limits.hops, floor)
        kept, targets = _merge(frontier.states, promises, known, width if depth else 2 * width)
        edges.append((keys[tried], sources[tried], targets, np.zeros(len(tried))))
        if depth == 0:
            first_moves, first_targets = moves[tried], targets
        if not len(kept):
            break
        frontier = Frontier(frontier.states[kept], frontier.pool)
        visited.append(frontier)
        numbers, promises = targets[kept], promises[kept]
        moves = list_moves(graph, menu, question.clues, frontier, limits)
    nearness[marked] = 0
    keys, sources, targets, rewards = map(np.concatenate, zip(*edges, strict=True))
    values, reach = _back_up(sources, targets, rewards, len(known))
    kept = _best(values * (values >= KEPT_SHARE * reach[0]), GUIDE_SIZE)
    starts = reach[first_targets]
    needs_topic = starts[first_moves["op"] == Op.NO_TOPIC].max(initial=0) < 0.5 * reach[0]
    mention = int(first_moves["quoted"][starts.argmax()]) if needs_topic else 0
    best, gaps = float(rewards.max(initial=0)), []
    if 0 < best < 1 < gold.size == len(gold.nodes):
        gaps = [gap for states in visited for gap in gaps_in(graph, states, gold.nodes)]
    return Guide(keys[kept], values[kept].astype(np.float32), best, mention, gaps[:MAX_GAPS])


def guide_to_decline() -> Guide:
    moves = set_keys(blank_moves(2, op=[Op.NO_TOPIC, Op.STOP]))
    # Neither move changes the empty set of nodes, so both are made from the root.
    return Guide(
        edge_keys(root_frontier(np.zeros(1)).states, moves), np.ones(2, np.float32), 1.0, 0
    )


def _best(values: np.ndarray, count: int) -> np.ndarray:
    positive = np.flatnonzero(values > 0)
    return positive[np.argsort(-values[positive], kind="stable")[:count]]


def _merge(
    states: np.ndarray, promises: np.ndarray, known: dict[int, int], width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The new states worth expanding, and each state's number (-1 if it is dropped)."""
    is_closed = (states["op"] >= Op.LARGEST) + 2 * (states["op"] == Op.NO_TOPIC)
    identities = states["digest"] + (states["topic"].astype(np.int64) << 8) + is_closed
    identities += states["hops"] << 2
    numbers, kept = np.full(len(states), -1), list[int]()
    order = _best(promises, len(states))
    for row, identity in zip(order.tolist(), identities[order].tolist(), strict=True):
        if identity not in known and len(kept) < width:
            known[identity] = len(known)
            kept.append(row)
        numbers[row] = known.get(identity, -1)
    return np.array(kept, np.int64), numbers


@kernel
def _back_up(
    sources: np.ndarray, targets: np.ndarray, rewards: np.ndarray, n_states: int
) -> tuple[np.ndarray, np.ndarray]:
    """The value of each edge and of each state. The last state stands for "none"."""
    values, reach, changed = rewards.copy(), np.zeros(n_states + 1), True
    while changed:
        changed = False
        for edge in range(len(values) - 1, -1, -1):
            values[edge] = rewards[edge] + DISCOUNT * reach[targets[edge]]
            if values[edge] > reach[sources[edge]]:
                reach[sources[edge]], changed = values[edge], True
    return values, reach


@kernel
def _mark(graph: Graph, answers: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    """Set the nearness of the answers and of nodes round them, and return those nodes."""
    offsets, targets = graph.offsets, graph.targets
    marked, start, size = np.empty(len(answers) + 2 * MARKED_EDGES, np.int32), 0, len(answers)
    for row, node in enumerate(answers):
        marked[row], nearness[node] = node, ANSWER
    for level in (ONE_HOP, TWO_HOPS):
        end, room = size, size + MARKED_EDGES
        # Nodes of low degree come first: a hub is near everything, which says little.
        for low, high in (0, 64), (64, 1024), (1024, len(targets)):
            for node in marked[start:end]:
                if low < offsets[node + 1] - offsets[node] <= high:
                    for target in targets[offsets[node] : offsets[node + 1]][: room - size]:
                        if not nearness[target]:
                            marked[size], nearness[target] = target, level
                            size += 1
        start = end
    return marked[:size]


@kernel
def _approximate_reward(counts: np.ndarray, hops_left: int, floor: float) -> float:
    """From how many of a set's nodes have each nearness. Constraints may remove the others."""
    size, near, reward = counts[0] + counts[1] + counts[2] + counts[3], 0, floor
    for hops in range(3):
        near += counts[ANSWER - hops]
        if near and hops <= hops_left:
            reward = max(reward, 0.6**hops * (near / size) ** 0.25)
    return reward


@kernel
def _promises(
    frontier: Frontier, nearness: np.ndarray, n_answers: int, max_hops: int, floor: float
) -> np.ndarray:
    promises, counts = np.empty(len(frontier.states)), np.zeros(4, np.int64)
    for row, state in enumerate(frontier.states):
        counts[:] = 0
        for node in frontier.pool[state.start : state.end]:
            counts[nearness[node]] += 1
        promise = _approximate_reward(counts, max_hops - state.hops, floor)
        if state.hops == max_hops or counts[ANSWER] == state.end - state.start:
            promise *= max(counts[ANSWER] / n_answers, floor) ** 0.5
        if state.op <= Op.NO_TOPIC:  # a hub among the answers may have hidden the way
            promise = max(promise, 0.1 if state.op == Op.TOPIC else 1.0)
        promises[row] = promise * 0.7**state.constraints * (0.5 if state.op >= Op.MOST else 1.0)
    return promises


@kernel
def _hopes(
    graph: Graph,
    frontier: Frontier,
    moves: np.ndarray,
    promises: np.ndarray,
    nearness: np.ndarray,
    max_hops: int,
    ahead: int,
    floor: float,
) -> np.ndarray:
    """The approximate reward of each move, before it is executed, if `ahead` more may follow."""
    offsets, relations, targets = graph.offsets, graph.relations, graph.targets
    hopes, counts = np.zeros(len(moves)), np.zeros(4, np.int64)
    for row, move in enumerate(moves):
        state = frontier.states[move.state]
        if move.op <= Op.MEMBERS:
            hopes[row] = 1.0
        elif move.op <= Op.OTHERS and move.size > 16 * LOOKED_AT:
            hopes[row] = max(0.01 * promises[move.state] * (ahead > 0), floor / 2)
        elif move.op <= Op.OTHERS:
            counts[:] = 0
            stride = (state.end - state.start) // SAMPLED_NODES + 1
            for node in frontier.pool[state.start : state.end : stride]:
                start, end = edges_of(offsets, relations, node, move.relation)
                for target in targets[start:end]:
                    counts[nearness[target]] += 1
            hopes[row] = _approximate_reward(counts, min(max_hops - state.hops - 1, ahead), floor)
            hopes[row] *= 0.7**state.constraints
        elif move.op < Op.COUNT and move.size > 0:
            hopes[row] = promises[move.state] * (0.9 if move.quoted else 0.7)
            hopes[row] *= 0.5 if move.op >= Op.MOST else 1.0
    return hopes
