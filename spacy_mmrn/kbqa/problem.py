"""A batch of questions as a `learning.Problem`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from spacy.training import Example
from torch import Tensor

from ..arrays import shortfalls, top_per_group
from ..learning import Reward
from ..learning.groups import log_sum_exp
from ..learning.softmax_margin import SoftmaxMargin
from ..search import Paths
from .lessons import Guidance, Lesson
from .records import Limits
from .rewards import SCALE, AnsweringBatch
from .scoring import BatchScorer
from .space import Beam, Queries, QuerySpace, last_actions

REWARD_WEIGHT = SoftmaxMargin.sharpness
# The ranker learns only from queries whose steps' log-probability is this near to the best: it
# never meets others in prediction.
NEAR = 8.0


class QueryProblem:
    """Rewards are delayed, so one search finds a pool of queries, and objectives choose from it.

    The pool joins the model's best queries to those that the answers lead to. Samples come from it
    too: left to its own queries, a new model finds no reward but that for declining.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        lessons: Sequence[Lesson],
        scorer: BatchScorer,
        reward: Callable[[AnsweringBatch], Reward],
        *,
        limits: Limits,
        beam: Beam,
        sampled_links: int,
        rng: np.random.Generator,
    ) -> None:
        self.examples, self.lessons, self.scorer, self.reward = examples, lessons, scorer, reward
        self.limits, self.beam, self.sampled_links, self.rng = limits, beam, sampled_links, rng

    def search(self, *, score_weight: float, reward_weight: float, k: int = 1) -> Paths:
        pool = self.pool
        behind = shortfalls(pool.paths.items, pool.step_scores.detach().numpy())
        paths = pool.paths.take(np.flatnonzero(behind < NEAR))
        return paths.top(k, score_weight=score_weight, reward_weight=reward_weight)

    def sample(self, k: int) -> Paths:
        return self.pool.paths.draw(k, self.rng)

    def score(self, paths: Paths) -> Tensor:
        pool = self.pool
        ends = last_actions(pool.paths)
        order = np.argsort(ends)
        return pool.scores[order[np.searchsorted(ends, last_actions(paths), sorter=order)]]

    def pruning_loss(self) -> Tensor:
        """How unlikely the steps of the best-rewarded queries are, which the beam must not lose.

        A margin between complete queries says nothing of the prefixes that the beam compares.
        """
        paths, scores = self.pool.paths, self.pool.step_scores
        costs = shortfalls(paths.items, paths.rewards)
        rewarded = np.flatnonzero(paths.rewards > 0)
        hopes = scores - scores.new_tensor(REWARD_WEIGHT * costs)
        return -log_sum_exp(hopes[rewarded], paths.items[rewarded]).sum()

    @cached_property
    def pool(self) -> Queries:
        """The queries found, with their rewards."""
        schema = self.scorer.questions.schema
        space = QuerySpace(self.scorer, self.limits, Guidance(self.lessons), self._sample_starts())
        pool = space.search(self.beam, REWARD_WEIGHT * SCALE)
        golds, _, steps = zip(*self.lessons, strict=True)
        batch = AnsweringBatch(self.examples, schema.kb, schema.graph, pool, golds, steps)
        return replace(pool, paths=replace(pool.paths, rewards=self.reward(batch)(pool.paths)))

    def _sample_starts(self) -> np.ndarray:
        """Links drawn from the linker without replacement (section 6.3), and "no topic"."""
        owners, scores = self.scorer.questions.links.questions, self.scorer.start_totals.detach()
        keys = scores.numpy()[: len(owners)] + self.rng.gumbel(size=len(owners))
        drawn = top_per_group(owners, keys, self.sampled_links)
        return np.concatenate([drawn, np.arange(len(owners), len(scores))])
