"""The reward: the F1 of a query's answers (delayed) and its likeness to a gold graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from spacy.training import Example

from ..arrays import Floats
from ..corpus import supervision
from ..jit import kernel
from ..kb.execution import Graph, lower_bound
from ..kb.literals import Kind, parse_literal
from ..kb.results import Answer
from ..kb.steps import Op
from ..kb.store import KnowledgeBase
from ..learning import Reward, rewards
from ..search import Paths
from .graphs import step_identities
from .records import Frontier
from .space import Queries, last_actions

# The margin that is asked between a right and a wrong query.
SCALE = 3.0
# Where a list of answers is partial, recall weighs this many times as much as precision.
PARTIAL_RECALL_WEIGHT = 16.0


class Gold(NamedTuple):
    """A question's right answers."""

    nodes: np.ndarray  # sorted
    answers: np.ndarray  # the answer that each node stands for: a name may have several nodes
    size: int  # the number of answers, those outside the knowledge base included
    number: int  # the one answer's value if it could be a count, else -1
    recall_weight: float = 1.0

    @classmethod
    def of(cls, kb: KnowledgeBase, answers: Sequence[str], *, partial: bool = False) -> Gold:
        found = dict.fromkeys(tuple(kb.find(answer)) or answer for answer in answers)
        answer_of = {n: at for at, key in enumerate(found) if isinstance(key, tuple) for n in key}
        nodes, numbers = np.array(sorted(answer_of.items()), np.int32).reshape(-1, 2).T.copy()
        text = parse_literal(answers[0]).text if len(found) == 1 else ""
        count = int(text) if text.isascii() and text.isdigit() and len(text) < 10 else -1
        count = count if count <= len(kb) else -1
        return cls(nodes, numbers, len(found), count, PARTIAL_RECALL_WEIGHT if partial else 1.0)


@kernel
def answer_rewards(graph: Graph, frontier: Frontier, endings: np.ndarray, gold: Gold) -> np.ndarray:
    """The F1 of the answers that each of one question's final moves gives."""
    kinds, nodes, scores = graph.kinds, gold.nodes, np.zeros(len(endings))
    recalled_by = np.full(gold.size, -1)
    for row, move in enumerate(endings):
        state = frontier.states[move.state]
        if move.op == Op.COUNT:
            scores[row] = state.end - state.start == gold.number
            continue
        given, right, recalled = 0, 0, 0
        for node in frontier.pool[state.start : state.end]:
            if kinds[node] != Kind.MEDIATOR:
                given += 1
                place = lower_bound(nodes, 0, len(nodes), node)
                if place < len(nodes) and nodes[place] == node:
                    right += 1
                    recalled += recalled_by[gold.answers[place]] != row
                    recalled_by[gold.answers[place]] = row
        if right:
            weight = gold.recall_weight
            scores[row] = (1 + weight) / (given / right + weight * gold.size / recalled)
        else:
            scores[row] = given == 0 and gold.size == 0
    return scores


@dataclass(frozen=True)
class AnsweringBatch:
    """What a reward for `mmrn_kbqa` is given. A path's item is its example's place."""

    examples: Sequence[Example]
    kb: KnowledgeBase
    graph: Graph
    queries: Queries
    golds: Sequence[Gold | None]
    gold_steps: Sequence[np.ndarray | None]

    @property
    def feedback(self) -> list[Any]:
        return [supervision(example).feedback for example in self.examples]

    def standard_reward(self) -> Reward:
        return reward_answers(self)

    def analyses(self, paths: Paths) -> list[list[Answer]]:
        """What each path's query returns."""
        endings = self.queries.moves.take(last_actions(paths))
        return [self.queries.answers(self.kb, move) for move in endings]

    def answer_f1(self, paths: Paths) -> Floats:
        endings, scores = self.queries.moves.take(last_actions(paths)), np.zeros(len(paths))
        for item, gold in enumerate(self.golds):
            if gold is not None:
                own = np.flatnonzero(paths.items == item)
                frontier = self.queries.frontier
                scores[own] = answer_rewards(self.graph, frontier, endings.take(own), gold)
        return scores

    def step_f1(self, paths: Paths) -> Floats:
        """The F1 of each path's steps against its gold graph's; NaN where there is none."""
        scores, moves = np.full(len(paths), np.nan), self.queries.moves.take(paths.actions)
        identities = step_identities(self.queries.frontier.states, moves)
        for item, steps in enumerate(self.gold_steps):
            if steps is not None:
                overlap = 2 * paths.total(np.isin(identities, steps) * 1.0)
                own = paths.items == item
                scores[own] = (overlap / (np.diff(paths.offsets) + len(steps)))[own]
        return scores


@rewards.register("answers")
def reward_answers(batch: AnsweringBatch) -> Reward:
    """The F1 of the answers; where there is a gold graph, its mean with the F1 of the steps."""

    def judge(paths: Paths) -> Floats:
        answers, steps = batch.answer_f1(paths), batch.step_f1(paths)
        return SCALE * np.where(np.isnan(steps), answers, (answers + steps) / 2)

    return Reward(delayed=judge)
