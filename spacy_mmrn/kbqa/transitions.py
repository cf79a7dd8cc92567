"""Making moves, and the hashes by which moves and states are told apart.

A move is made only once it has survived the beam.
"""

from typing import Any

import numpy as np

from ..jit import int64, kernel
from ..kb.execution import Graph, apply_step
from ..kb.steps import Op
from .records import STATE, Frontier


@kernel
def mix(left: Any, right: Any) -> Any:
    """Hash two integers. It serves arrays too."""
    mixed = (left ^ (left >> 29)) * 6364136223846793005 + right + 1
    return (mixed ^ (mixed >> 32)) * -7046029254386353131


@kernel
def step_key(op: int, relation: int, argument: int, low: float) -> int:
    step = int64(op) << 58 ^ int64(relation + 1) << 32 ^ int64(argument + 1)
    return mix(mix(step, 0), np.float64(low).view(np.int64))


@kernel
def set_keys(moves: np.ndarray) -> np.ndarray:
    for move in moves:
        move.key = step_key(move.op, move.relation, move.argument, move.low)
    return moves


@kernel
def rank_of(move: np.record) -> int:
    """Constraints on one node commute, superlatives apart, so only one order is searched."""
    if move.op >= Op.LARGEST:
        return int64(Op.LARGEST.value) << 56
    return int64(move.op) << 56 | (move.key >> 8 & (1 << 56) - 1 if move.op >= Op.TYPE else 0)


@kernel
def make_moves(graph: Graph, frontier: Frontier, moves: np.ndarray, budget: int) -> Frontier:
    """The state that each move leads to."""
    states, pool, size = np.empty(len(moves), STATE), np.empty(16 * len(moves), np.int32), 0
    for row, move in enumerate(moves):
        states[row] = frontier.states[move.state]
        state = states[row]
        nodes, cut_short = apply_step(
            graph,
            frontier.pool[state.start : state.end],
            int64(state.topic),
            int64(move.op),
            int64(move.relation),
            int64(move.argument),
            move.low,
            move.high,
            budget,
        )
        if size + len(nodes) > len(pool):
            pool = np.concatenate((pool[:size], np.empty(size + len(nodes), np.int32)))
        state.start, state.digest = size, 0
        for node in nodes:
            pool[size] = node
            state.digest += mix(int64(node), 0)
            size += 1
        state.end, state.path = size, mix(state.path, move.key)
        state.op, state.rank = move.op, rank_of(move)
        state.topic = move.argument if move.op == Op.TOPIC else state.topic
        state.quoted |= move.quoted
        if Op.FOLLOW <= move.op <= Op.OTHERS:
            state.relation, state.hops = move.relation, state.hops + 1
        state.constraints += Op.TYPE <= move.op <= Op.FEWEST
        state.cut_short |= cut_short
    return Frontier(states, pool[:size])
