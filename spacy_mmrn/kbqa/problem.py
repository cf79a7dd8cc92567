"""A batch of questions as a `learning.Problem`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from spacy.training import Example
from torch import Tensor

from ..arrays import top_per_group
from ..learning import Reward
from ..learning.softmax_margin import SoftmaxMargin, log_sum_exp, shortfalls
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

    The pool for `search` joins the model's best queries to those that the answers lead to. The
    pool for `sample` holds only the model's own, as a policy gradient requires.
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
        self._pool: Queries | None = None
        self._is_guided = False

    def search(self, *, score_weight: float, reward_weight: float, k: int = 1) -> Paths:
        pool = self._queries(guided=True)
        steps = replace(pool.paths, rewards=pool.step_scores.detach().numpy())
        paths = pool.paths.take(np.flatnonzero(shortfalls(steps) < NEAR))
        return paths.top(k, score_weight=score_weight, reward_weight=reward_weight)

    def sample(self, k: int) -> Paths:
        return self._queries(guided=False).paths.draw(k, self.rng)

    def score(self, paths: Paths) -> Tensor:
        pool = self._queries(guided=False)
        ends = last_actions(pool.paths)
        order = np.argsort(ends)
        return pool.scores[order[np.searchsorted(ends, last_actions(paths), sorter=order)]]

    def pruning_loss(self) -> Tensor:
        """How unlikely the steps of the best-rewarded queries are, which the beam must not lose.

        A margin between complete queries says nothing of the prefixes that the beam compares.
        """
        if self._pool is None or not self._is_guided:
            return torch.zeros(())
        paths, scores = self._pool.paths, self._pool.step_scores
        costs = shortfalls(paths)
        rewarded = np.flatnonzero(paths.rewards > 0)
        hopes = scores - scores.new_tensor(REWARD_WEIGHT * costs)
        return -log_sum_exp(hopes[rewarded], paths.items[rewarded]).sum()

    def _queries(self, *, guided: bool) -> Queries:
        """The pool, with its rewards. The first call settles which kind it is."""
        if self._pool is None:
            questions, estimator = self.scorer.questions, Guidance(self.lessons) if guided else None
            space = QuerySpace(self.scorer, self.limits, estimator, self._sample_starts())
            pool = space.search(self.beam, REWARD_WEIGHT * SCALE)
            golds, _, steps = zip(*self.lessons, strict=True)
            kb, graph = questions.schema.kb, questions.schema.graph
            reward = self.reward(AnsweringBatch(self.examples, kb, graph, pool, golds, steps))
            self._pool = replace(pool, paths=replace(pool.paths, rewards=reward(pool.paths)))
            self._is_guided = guided
        return self._pool

    def _sample_starts(self) -> np.ndarray:
        """Links drawn from the linker without replacement (section 6.3), and "no topic"."""
        owners, scores = self.scorer.questions.links.questions, self.scorer.start_totals.detach()
        keys = scores.numpy()[: len(owners)] + self.rng.gumbel(size=len(owners))
        drawn = top_per_group(owners, keys, self.sampled_links)
        return np.concatenate([drawn, np.arange(len(owners), len(scores))])
