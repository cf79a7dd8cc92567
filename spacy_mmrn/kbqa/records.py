"""The search's states and moves, as rows of structured arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# A question's tokens are the bits of one integer.
MAX_TOKENS = 62

# A partial query, with the set of nodes that it returns.
STATE = np.dtype(
    [
        ("start", np.int64),  # its nodes are pool[start:end]
        ("end", np.int64),
        ("digest", np.int64),  # a hash of the nodes
        ("path", np.int64),  # a hash of the moves so far
        ("quoted", np.int64),  # the tokens that those moves quote
        ("rank", np.int64),  # of the last move, in the order that constraints on a node keep
        ("question", np.int32),
        ("reading", np.int32),  # the question with the topic's mention masked
        ("topic", np.int32),  # or -1
        ("op", np.int32),  # of the last move
        ("relation", np.int32),  # of the last hop, or -1
        ("hops", np.int32),
        ("constraints", np.int32),
        ("cut_short", np.int32),
    ],
    align=True,
)

# A step that is open to a state. `kb.execution.apply_step` explains the fields that it takes.
MOVE = np.dtype(
    [
        ("low", np.float64),
        ("high", np.float64),
        ("key", np.int64),  # a hash of the step, whatever its state
        ("quoted", np.int64),  # the tokens that name its entity, number or date
        ("state", np.int32),
        ("op", np.int32),
        ("relation", np.int32),  # directed, or -1
        ("argument", np.int32),
        ("symbol", np.int32),  # the argument's row in the schema's symbols, or 0
        ("size", np.float32),  # about how many nodes it leaves
        ("share", np.float32),  # of the state's nodes, those that have the relation
        ("fit", np.float32),  # of the argument's name, the part that the question holds
    ],
    align=True,
)


class Frontier(NamedTuple):
    """States, and the pool that holds their nodes."""

    states: np.ndarray
    pool: np.ndarray


class Limits(NamedTuple):
    hops: int
    constraints: int
    budget: int  # the most edges that one step follows


def root_frontier(questions: np.ndarray) -> Frontier:
    """The empty query of each of `questions`."""
    states = np.zeros(len(questions), STATE)
    states["question"], states["topic"], states["relation"] = questions, -1, -1
    return Frontier(states, np.empty(0, np.int32))


def blank_moves(count: int, **fields: object) -> np.ndarray:
    moves = np.zeros(count, MOVE)
    for name, values in {"relation": -1, "argument": -1, **fields}.items():
        moves[name] = values
    return moves


def join_rows(parts: Sequence[np.ndarray]) -> np.ndarray:
    """`np.concatenate`, without its slow comparison of structured types."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
