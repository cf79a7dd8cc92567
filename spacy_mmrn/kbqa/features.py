"""What the scorer is told of states and moves, beside the names of their relations and types."""

from typing import NamedTuple

import numpy as np

from ..jit import int64, kernel
from ..kb.execution import Graph, holds
from ..kb.literals import Kind
from ..kb.steps import Op
from .moves import Menu, quote
from .records import Frontier
from .schema import Words

MOVE_FEATURES, STATE_FEATURES = 17, 21
DEGREE = STATE_FEATURES - 1  # the one feature that reads how well connected a node is
NAME_MATCHES = 6  # the first features of a move
LEAVES_NOTHING = 8  # another
LOOKED_AT = 12  # nodes of a set
# A state has a vector for each role that a symbol can play in its next move.
FORWARD, BACKWARD, CONSTRAINT, ARGUMENT = ROLES = range(4)
# Columns of a move's slots. Its sort is its op and its direction.
STATE, ROLE, SORT, RELATION_SYMBOL, ARGUMENT_SYMBOL = range(5)
SORTS = 2 * len(Op)
MASK, PADDING = -1, -2


class Readings(NamedTuple):
    """Questions in which the topic's mention is one masked token, so that names don't distract."""

    questions: np.ndarray  # (readings,)
    tokens: np.ndarray  # (readings, length): the place in the question, MASK or PADDING
    rows: np.ndarray  # the same, as rows of the batch's per-token arrays


@kernel
def make_readings(states: np.ndarray, token_offsets: np.ndarray) -> Readings:
    """A reading for each distinct question and mention of `states`, noted in their `reading`."""
    questions, mentions = np.empty(len(states), np.int64), np.empty(len(states), np.int64)
    count, length = 0, 0
    for state in states:
        state.reading = count
        for reading in range(count):
            if questions[reading] == state.question and mentions[reading] == state.quoted:
                state.reading = reading
        if state.reading == count:
            questions[count], mentions[count], count = state.question, state.quoted, count + 1
            length = max(length, token_offsets[state.question + 1] - token_offsets[state.question])
    tokens, rows = np.full((count, length), PADDING), np.full((count, length), PADDING)
    for reading in range(count):
        first, place = token_offsets[questions[reading]], 0
        for token in range(token_offsets[questions[reading] + 1] - first):
            if not mentions[reading] >> token & 1:
                tokens[reading, place], rows[reading, place] = token, first + token
                place += 1
            elif token == 0 or not mentions[reading] >> (token - 1) & 1:
                tokens[reading, place] = rows[reading, place] = MASK
                place += 1
    return Readings(questions[:count], tokens, rows)


@kernel
def _match(
    word_ids: np.ndarray,
    start: int,
    end: int,
    similarities: np.ndarray,
    rows: np.ndarray,
    alignment: np.ndarray,
    weight: float,
) -> tuple[float, float]:
    """The best and the mean match of some words in a reading. Raises the tokens' `alignment`."""
    best, total = 0.0, 0.0
    for at in range(start, end):
        word, nearest = word_ids[at], 0.0
        for place in range(len(rows)):
            if rows[place] >= 0:
                similarity = (similarities[rows[place], word] / 255) ** 2
                nearest = max(nearest, similarity)
                alignment[place] = max(alignment[place], weight * similarity)
            elif rows[place] == PADDING:
                break
        best, total = max(best, nearest), total + nearest
    return best, total / max(end - start, 1)


@kernel
def describe_moves(
    words: Words,
    frequencies: np.ndarray,
    similarities: np.ndarray,
    readings: Readings,
    states: np.ndarray,
    moves: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each move's slots, and its features followed by how well it explains each token."""
    cuts, ids, all_rows, tokens = words.offsets, words.ids, readings.rows, readings.tokens
    slots = np.empty((len(moves), 5), np.int64)
    features = np.zeros((len(moves), MOVE_FEATURES + all_rows.shape[1]), np.float32)
    for row, move in enumerate(moves):
        state, out = states[move.state], features[row]
        rows, alignment = all_rows[state.reading], out[MOVE_FEATURES:]
        is_hop, backward = move.op <= Op.OTHERS, move.relation >= 0 and move.relation & 1
        symbol = (move.relation >> 1) + 1
        slots[row, STATE], slots[row, SORT] = move.state, 2 * move.op + backward
        slots[row, ROLE] = FORWARD + backward if is_hop else CONSTRAINT
        slots[row, RELATION_SYMBOL], slots[row, ARGUMENT_SYMBOL] = symbol, move.symbol
        if move.op >= Op.COUNT:
            continue
        name, place, end = cuts[2 * symbol], cuts[2 * symbol + 1], cuts[2 * symbol + 2]
        out[0], out[1] = _match(ids, name, place, similarities, rows, alignment, 1.0)
        out[2], out[3] = _match(ids, place, end, similarities, rows, alignment, 0.5)
        name, place = cuts[2 * move.symbol], cuts[2 * move.symbol + 1]
        out[4], out[5] = _match(ids, name, place, similarities, rows, alignment, 1.0)
        out[6], out[7] = np.log1p(move.size) / 3, move.share
        out[LEAVES_NOTHING], out[9] = move.size == 0, move.size == 1
        out[10 if is_hop else 11] = move.fit
        out[12] = is_hop and move.relation ^ 1 == state.relation
        out[13] = not is_hop and move.size == state.end - state.start
        out[16] = frequencies[symbol]
        if move.quoted:
            out[14] = move.argument < 0
            for place, token in enumerate(tokens[state.reading]):
                if token >= 0 and move.quoted >> token & 1:
                    alignment[place] = 1.0
                    out[15] += 0.5
    return slots, features


@kernel
def describe_states(
    graph: Graph, menu: Menu, stems: np.ndarray, frontier: Frontier
) -> tuple[np.ndarray, np.ndarray]:
    """The symbols of the two commonest types of each state's nodes, and its features."""
    offsets, kinds, type_offsets, types = (
        graph.offsets,
        graph.kinds,
        graph.type_offsets,
        graph.types,
    )
    states, pool = frontier
    symbols = np.zeros((len(states), 2), np.int64)
    features = np.zeros((len(states), STATE_FEATURES), np.float32)
    met = np.empty(4 * LOOKED_AT, np.int64)
    for row, state in enumerate(states):
        size, out, n_met = state.end - state.start, features[row], 0
        sample = pool[state.start : state.end : size // LOOKED_AT + 1]
        for node in sample:
            out[kinds[node]] += 1 / len(sample)
            out[DEGREE] += np.log1p(offsets[node + 1] - offsets[node]) / (4 * len(sample))
            if kinds[node] == Kind.ENTITY:
                tokens = quote(menu, int64(node), stems[state.question])[0]
                out[5] += (tokens & ~state.quoted != 0) / len(sample)
                out[6] += (tokens & state.quoted != 0) / len(sample)
            for kind in types[type_offsets[node] : type_offsets[node + 1]][:4]:
                met[n_met], n_met = menu.first_type + kind, n_met + 1
        for rank in range(2):
            for symbol in met[:n_met]:
                share = 0.0
                for other in met[:n_met]:
                    share += (other == symbol) / len(sample)
                if share > out[7 + rank] + 1e-6 and (rank == 0 or symbol != symbols[row, 0]):
                    symbols[row, rank], out[7 + rank] = symbol, share
        out[9], out[10], out[11] = np.log1p(size) / 3, size == 0, size == 1
        out[12] = holds(pool, state.start, state.end, int64(state.topic))
        out[13], out[14] = state.cut_short, state.constraints
        out[15], out[16], out[17] = state.hops > 0, state.hops > 1, state.hops > 2
    return symbols, features


@kernel
def match_types(
    words: Words,
    similarities: np.ndarray,
    rows: np.ndarray,
    types: np.ndarray,
    features: np.ndarray,
) -> np.ndarray:
    """How well each state's commonest type explains each token, as "language" in "what language".

    `rows` has each state's reading. The best and the mean match are added to its `features`.
    """
    alignments = np.zeros(rows.shape, np.float32)
    for state in range(len(rows)):
        start, end = words.offsets[2 * types[state, 0] : 2 * types[state, 0] + 2]
        share = np.float64(features[state, 7])
        best, mean = _match(
            words.ids, start, end, similarities, rows[state], alignments[state], share
        )
        features[state, 18], features[state, 19] = share * best, share * mean
    return alignments
