"""Listing the moves that are open to states, without making them.

This reads only the edges of a state's own nodes, and of a large set only a sample's.
"""

from typing import NamedTuple

import numpy as np

from ..jit import int64, kernel
from ..kb.execution import Graph, edges_of, run_end, shared
from ..kb.literals import Kind
from ..kb.steps import Op
from .records import MOVE, Frontier, Limits
from .transitions import rank_of, step_key

SAMPLED_NODES = 128  # of a set, for its relations
SAMPLED_RUNS = 4096  # runs of edges, after which a sample ends early
SAMPLED_TYPES = 2048  # nodes of a set, for its types
MAX_MOVES = 2048  # of one state
STEM_BYTES = 5
# Columns of the tally, which has a row for each directed relation.
HOLDERS, EDGES, LONGEST = range(3)


class Menu(NamedTuple):
    """What a knowledge base offers to every question."""

    standing_offsets: np.ndarray  # by directed relation
    standing: np.ndarray  # constraints that no question needs to name, as moves
    usual_offsets: np.ndarray  # by type
    usual: np.ndarray  # the directed relations that most of a type's members have
    name_offsets: np.ndarray
    names: np.ndarray  # UTF-8
    first_type: int  # the symbol of type 0


class Clues(NamedTuple):
    """What each question of a batch offers."""

    offsets: np.ndarray
    # Starts from types, and constraints by the entities, numbers and dates that the question
    # names. A comparison's relation is minus its `Kind`: it fits any relation of that kind.
    proposals: np.ndarray
    stems: np.ndarray  # (questions, tokens), 0 for function words


@kernel
def quote(menu: Menu, node: int, stems: np.ndarray) -> tuple[int, float]:
    """The tokens that share a stem with a word of a node's name, and the share of such words."""
    names, end = menu.names, menu.name_offsets[node + 1]
    tokens, words, matched, stem, length = 0, 0, 0, 0, 0
    for at in range(menu.name_offsets[node], end + 1):
        byte = int64(names[at]) if at < end else 0
        if 48 <= byte <= 57 or 97 <= byte | 32 <= 122 or byte >= 128:
            if length < STEM_BYTES:
                stem = stem << 8 | (byte | 32 if byte < 128 else byte)
            length += 1
        elif length:
            hits = 0
            for token in range(len(stems)):
                hits |= int64(stems[token] == stem) << token
            tokens, words, matched = tokens | hits, words + 1, matched + (hits != 0)
            stem, length = 0, 0
    return tokens, matched / max(words, 1)


@kernel
def put(
    moves: np.ndarray, at: int, op: int, relation: int, argument: int, size: float, share: float
) -> int:
    """Write a move at `at`, if there is room. Returns the next free place."""
    if at == len(moves):
        return at
    move = moves[at]
    move.op, move.relation, move.argument = op, relation, argument
    move.size, move.share = size, share
    move.low = move.high = move.fit = 0.0
    move.quoted = move.symbol = 0
    return at + 1


@kernel
def survey(
    graph: Graph, nodes: np.ndarray, tally: np.ndarray, seen: np.ndarray
) -> tuple[np.ndarray, int]:
    """Tally the edges of a sample of `nodes`. Returns the relations met, and the sample's size."""
    offsets, relations = graph.offsets, graph.relations
    met, sampled, runs = 0, 0, 0
    for node in nodes[:: max(1, -(-len(nodes) // SAMPLED_NODES))]:
        start, end = offsets[node], offsets[node + 1]
        while start < end:
            relation, stop = relations[start], run_end(relations, start, end)
            if tally[relation, HOLDERS] == 0:
                seen[met] = relation
                met += 1
            tally[relation, HOLDERS] += 1
            tally[relation, EDGES] += stop - start
            tally[relation, LONGEST] = max(tally[relation, LONGEST], stop - start)
            start, runs = stop, runs + 1
        sampled += 1
        if runs > SAMPLED_RUNS:
            break
    return seen[:met], sampled


@kernel
def _hops(
    graph: Graph,
    nodes: np.ndarray,
    topic: int,
    met: np.ndarray,
    tally: np.ndarray,
    sampled: int,
    moves: np.ndarray,
    at: int,
) -> int:
    offsets, relations, targets = graph.offsets, graph.relations, graph.targets
    for relation in met:
        size = tally[relation, EDGES] * len(nodes) / sampled
        share, returning = tally[relation, HOLDERS] / sampled, 0
        if topic >= 0:
            start, end = edges_of(offsets, relations, topic, relation ^ 1)
            returning = shared(targets, start, end, nodes, len(nodes))[0]
        at = put(moves, at, Op.FOLLOW.value, relation, -1, size, share)
        if returning:
            moves[at - 1].fit = min(1.0, returning / size)  # for a hop: the share that goes back
            if size > returning or sampled < len(nodes):
                at = put(moves, at, Op.OTHERS.value, relation, -1, max(size - returning, 1), share)
    return at


@kernel
def _empty_hops(
    graph: Graph, menu: Menu, node: int, tally: np.ndarray, moves: np.ndarray, at: int
) -> int:
    """Relations that a node lacks although its type has them: "none" may be the right answer."""
    if node + 1 < len(graph.type_offsets):
        first = graph.type_offsets[node]
        if first < graph.type_offsets[node + 1]:
            kind = graph.types[first]
            for relation in menu.usual[menu.usual_offsets[kind] : menu.usual_offsets[kind + 1]]:
                if tally[relation, HOLDERS] == 0:
                    at = put(moves, at, Op.FOLLOW.value, relation, -1, 0.0, 0.0)
    return at


@kernel
def _type_constraints(
    graph: Graph, menu: Menu, nodes: np.ndarray, counts: np.ndarray, moves: np.ndarray, at: int
) -> int:
    type_offsets, types = graph.type_offsets, graph.types
    sample = nodes[:: max(1, -(-len(nodes) // SAMPLED_TYPES))]
    for counting in (True, False):
        for node in sample:
            if node + 1 >= len(type_offsets):
                break
            for edge in range(type_offsets[node], type_offsets[node + 1]):
                kind = types[edge]
                if counting:
                    counts[kind] += 1
                    continue
                if 0 < counts[kind] < len(sample) and at < len(moves):
                    share = counts[kind] / len(sample)
                    at = put(moves, at, Op.TYPE.value, -1, kind, share * len(nodes), share)
                    moves[at - 1].symbol = menu.first_type + kind
                counts[kind] = 0
    return at


@kernel
def _offer(
    graph: Graph,
    nodes: np.ndarray,
    proposal: np.record,
    relation: int,
    share: float,
    moves: np.ndarray,
    first: int,
    at: int,
) -> int:
    """List a proposed constraint, if it makes sense and `moves[first:at]` lacks it."""
    size = len(nodes) / 2
    if proposal.op == Op.HAS:
        for earlier in range(first, at):
            move = moves[earlier]
            if move.argument == proposal.argument and move.relation == relation:
                move.symbol = max(move.symbol, proposal.symbol)
                return at
        start, end = edges_of(graph.offsets, graph.relations, proposal.argument, relation ^ 1)
        size = shared(graph.targets, start, end, nodes, len(nodes))[0]
        # Only a constraint that the question names may leave nothing, or change nothing.
        if size in (0, len(nodes)) and (proposal.quoted == 0 or proposal.fit < 1):
            return at
    if at == len(moves):
        return at
    moves[at] = proposal
    moves[at].relation, moves[at].size, moves[at].share = relation, size, share
    return at + 1


@kernel
def _value_constraints(
    graph: Graph,
    menu: Menu,
    state: np.record,
    nodes: np.ndarray,
    proposals: np.ndarray,
    stems: np.ndarray,
    met: np.ndarray,
    tally: np.ndarray,
    sampled: int,
    moves: np.ndarray,
    at: int,
) -> int:
    """Constraints by a second entity, a number or a date."""
    first, scales = at, graph.scales
    for proposal in proposals:
        if proposal.op == Op.MEMBERS:
            continue
        if proposal.relation < 0:
            for relation in met:
                if scales[relation] == -proposal.relation and len(nodes) > 1:
                    share = tally[relation, HOLDERS] / sampled
                    at = _offer(graph, nodes, proposal, relation, share, moves, first, at)
        elif tally[proposal.relation, HOLDERS] and not proposal.quoted & state.quoted:
            share = tally[proposal.relation, HOLDERS] / sampled
            at = _offer(graph, nodes, proposal, proposal.relation, share, moves, first, at)
    if len(nodes) == 1:
        return at
    for relation in met:
        share = tally[relation, HOLDERS] / sampled
        for row in range(menu.standing_offsets[relation], menu.standing_offsets[relation + 1]):
            at = _offer(graph, nodes, menu.standing[row], relation, share, moves, first, at)
    # A mediator has few neighbours, so their names can be read: "meg" is enough for Meg Griffin.
    offsets, relations, targets, kinds = graph.offsets, graph.relations, graph.targets, graph.kinds
    found = np.empty(1, MOVE)
    for node in nodes[:SAMPLED_NODES]:
        if kinds[node] != Kind.MEDIATOR:
            continue
        for edge in range(offsets[node], min(offsets[node + 1], offsets[node] + SAMPLED_NODES)):
            if targets[edge] != state.topic:
                tokens, fit = quote(menu, targets[edge], stems)
                if tokens & ~state.quoted:
                    relation = relations[edge]
                    put(found, 0, Op.HAS.value, relation, targets[edge], 0.0, 0.0)
                    found[0].quoted, found[0].fit = tokens & ~state.quoted, 0.99 * fit
                    share = tally[relation, HOLDERS] / sampled
                    at = _offer(graph, nodes, found[0], relation, share, moves, first, at)
    return at


@kernel
def _superlatives(
    scales: np.ndarray, met: np.ndarray, tally: np.ndarray, sampled: int, moves: np.ndarray, at: int
) -> int:
    for relation in met:
        share, longest = tally[relation, HOLDERS] / sampled, tally[relation, LONGEST]
        if scales[relation]:
            at = put(moves, at, Op.LARGEST.value, relation, -1, 1.0, share)
            at = put(moves, at, Op.SMALLEST.value, relation, -1, 1.0, share)
        elif share >= 0.5 and longest > 1 and tally[relation, EDGES] < longest * sampled:
            at = put(moves, at, Op.MOST.value, relation, -1, 1.0, share)
            at = put(moves, at, Op.FEWEST.value, relation, -1, 1.0, share)
    return at


@kernel
def _endings(
    kinds: np.ndarray, state: np.record, nodes: np.ndarray, moves: np.ndarray, at: int
) -> int:
    if state.hops == 0 and state.topic >= 0:
        return at
    has_answer = len(nodes) == 0
    for node in nodes:
        if kinds[node] != Kind.MEDIATOR:
            has_answer = True
            break
    if has_answer:
        at = put(moves, at, Op.STOP.value, -1, -1, len(nodes), 1.0)
    if state.op != Op.NO_TOPIC:
        at = put(moves, at, Op.COUNT.value, -1, -1, len(nodes), 1.0)
    return at


@kernel
def list_moves(
    graph: Graph, menu: Menu, clues: Clues, frontier: Frontier, limits: Limits
) -> np.ndarray:
    """Every move open to each state, state after state."""
    tally = np.zeros((len(graph.scales), 3), np.int32)
    seen = np.empty(len(graph.scales), np.int32)
    type_counts = np.zeros(len(graph.member_offsets), np.int32)
    own, listed, size = np.empty(MAX_MOVES, MOVE), np.empty(64 * len(frontier.states), MOVE), 0
    for row, state in enumerate(frontier.states):
        nodes, question = frontier.pool[state.start : state.end], state.question
        proposals = clues.proposals[clues.offsets[question] : clues.offsets[question + 1]]
        at = _endings(graph.kinds, state, nodes, own, int64(0))
        if state.op == Op.NO_TOPIC:
            for proposal in proposals:
                if proposal.op == Op.MEMBERS:
                    own[at] = proposal
                    at += 1
        elif len(nodes):
            met, sampled = survey(graph, nodes, tally, seen)
            if state.hops < limits.hops:
                at = _hops(graph, nodes, state.topic, met, tally, sampled, own, at)
                at = _empty_hops(graph, menu, nodes[0], tally, own, at)
            if state.constraints < limits.constraints and state.op < Op.LARGEST:
                stems = clues.stems[question]
                at = _value_constraints(
                    graph, menu, state, nodes, proposals, stems, met, tally, sampled, own, at
                )
                if len(nodes) > 1:
                    at = _type_constraints(graph, menu, nodes, type_counts, own, at)
                    at = _superlatives(graph.scales, met, tally, sampled, own, at)
            for relation in met:
                tally[relation, HOLDERS] = tally[relation, EDGES] = tally[relation, LONGEST] = 0
        if size + at > len(listed):
            listed = np.concatenate((listed[:size], np.empty(size + at, MOVE)))
        for move in own[:at]:
            move.state, move.key = row, step_key(move.op, move.relation, move.argument, move.low)
            if not Op.TYPE <= move.op < Op.LARGEST or rank_of(move) > state.rank:
                listed[size] = move
                size += 1
    return listed[:size]
