"""The search space: a topic or a type, then hops and constraints, then a stop or a count."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ..arrays import Floats, Ints, offsets_of
from ..kb.literals import Kind
from ..kb.results import Answer
from ..kb.steps import Op
from ..kb.store import KnowledgeBase
from ..search import Paths, Steps, beam_search
from .moves import list_moves
from .records import Frontier, Limits, join_rows, root_frontier
from .scoring import BatchScorer
from .transitions import make_moves, mix

# Given states and their moves, the reward within reach after each move.
Estimator = Callable[[np.ndarray, np.ndarray], Floats]


class Beam(NamedTuple):
    width: int
    queries: int  # the complete queries that reach the ranker
    margin: float  # a query whose log-probability is this far below the best is dropped


@dataclass(frozen=True)
class Queries:
    """Ranked queries. A path's item is its question, and its actions are rows of `moves`."""

    paths: Paths
    moves: np.ndarray  # their `state` is a row of `frontier.states`
    frontier: Frontier
    scores: Tensor  # `paths.scores`, with gradients
    step_scores: Tensor  # without the ranker's share

    @property
    def last_moves(self) -> np.ndarray:
        return self.moves.take(last_actions(self.paths))

    def nodes(self, state: int) -> np.ndarray:
        row = self.frontier.states[state]
        return self.frontier.pool[row["start"] : row["end"]]

    def answers(self, kb: KnowledgeBase, ending: np.void) -> list[Answer]:
        nodes = answer_nodes(kb, self.nodes(ending["state"]), ending["op"])
        return name_answers(kb, nodes, ending["op"])


def answer_nodes(kb: KnowledgeBase, nodes: np.ndarray, op: int) -> np.ndarray:
    """The nodes that a final move returns, or counts."""
    return nodes if op == Op.COUNT else nodes[kb.kinds[nodes] != Kind.MEDIATOR]


def name_answers(
    kb: KnowledgeBase, nodes: np.ndarray, op: int, limit: int | None = None
) -> list[Answer]:
    if op == Op.COUNT:
        return [Answer(str(len(nodes)), str(len(nodes)))]
    return [Answer(kb.ids[node], kb.names[node]) for node in nodes[:limit].tolist()]


def last_actions(paths: Paths) -> Ints:
    return paths.actions[paths.offsets[1:] - 1]


class QuerySpace:
    """A `Stepper`. A state's handle is the move that leads to it, which is made when expanded.

    Item q searches question q by score. With an `estimator`, item q + len(questions) searches it
    for reward too, in the same network calls. `allowed` limits the first kind's first moves.
    """

    def __init__(
        self,
        scorer: BatchScorer,
        limits: Limits,
        estimator: Estimator | None = None,
        allowed: Ints | None = None,
    ) -> None:
        self.scorer, self.limits, self.estimator = scorer, limits, estimator
        self.questions = scorer.questions
        first_moves = self.questions.first_moves()
        self.starts = np.arange(len(first_moves)) if allowed is None else allowed
        self.items = np.arange(len(self.questions) * (2 if estimator else 1))
        n_free = len(self.starts)
        if estimator:
            self.starts = np.concatenate([self.starts, np.arange(len(first_moves))])
        moves = first_moves.take(self.starts)
        moves["state"][n_free:] += len(self.questions)
        self.frontiers, self.moves = [root_frontier(self.items % len(self.questions))], [moves]
        self.depth = 0

    def start(self) -> tuple[Ints, Ints]:
        return self.items, self.items

    def expand(self, states: Ints) -> Steps:
        if self.depth == 0:
            scores = self.scorer.start_totals.detach().numpy()[self.starts]
        else:
            scores = self._advance(states)
        self.depth += 1
        moves = self.moves[-1]
        parents, final = moves["state"].astype(np.int64), moves["op"] >= Op.COUNT
        handles = np.arange(len(moves))
        steps = Steps(parents, handles + sum(map(len, self.moves[:-1])), handles, scores, final)
        if self.estimator is None:
            return steps
        guided, estimates = self.items[parents] >= len(self.questions), np.zeros(len(moves))
        estimates[guided] = self.estimator(self.frontiers[-1].states, moves[guided])
        barren = guided & (estimates <= 0)
        return steps._replace(rewards=estimates * final, estimates=estimates, barren=barren)

    def _advance(self, chosen: Ints) -> Floats:
        graph, menu = self.questions.schema.graph, self.questions.schema.menu
        made = self.moves[-1].take(chosen)
        frontier = make_moves(graph, self.frontiers[-1], made, self.limits.budget)
        moves = list_moves(graph, menu, self.questions.clues, frontier, self.limits)
        self.items = self.items[made["state"]]
        self.frontiers.append(frontier)
        self.moves.append(moves)
        if self.depth == 1:
            return self.scorer.begin(frontier, self.starts[chosen], moves)
        return self.scorer.extend(frontier, chosen, moves)

    def search(self, beam: Beam, reward_weight: float = 0.0) -> Queries:
        """Search by beam, then rank the distinct queries that were completed."""
        paths = beam_search(
            self, beam.width, k=beam.queries, reward_weight=reward_weight, margin=beam.margin
        )
        n_roots, n_first_moves = len(self.frontiers[0].states), len(self.moves[0])
        moves, frontier = self._join()
        last = moves.take(last_actions(paths))
        if self.estimator is not None:
            states = frontier.states.take(last["state"])
            identities = mix(mix(states["path"], last["key"]), states["reading"].astype(np.int64))
            distinct = np.unique(identities, return_index=True)[1]
            distinct = distinct[np.argsort(states["question"][distinct], kind="stable")]
            paths = replace(paths, items=paths.items % len(self.questions)).take(distinct)
            last = last.take(distinct)
        scores, step_scores = self.scorer.rank(
            last["state"].astype(np.int64) - n_roots,
            last_actions(paths) - n_first_moves,
            last["op"],
        )
        paths = replace(paths, scores=scores.detach().numpy().astype(np.float64))
        return Queries(paths, moves, frontier, scores, step_scores)

    def _join(self) -> tuple[np.ndarray, Frontier]:
        """Every stage's moves and states, numbered throughout."""
        states, pools = zip(*self.frontiers, strict=True)
        counts, joined = [len(rows) for rows in states], join_rows(states)
        shifts = np.repeat(offsets_of([len(pool) for pool in pools])[:-1], counts)
        joined["start"] += shifts
        joined["end"] += shifts
        moves = join_rows(self.moves)
        moves["state"] += np.repeat(offsets_of(counts)[:-1], [len(rows) for rows in self.moves])
        return moves, Frontier(joined, np.concatenate(pools))
