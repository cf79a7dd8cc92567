"""Rewards from a user's own function of one analysis and its line's `feedback`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Protocol

import numpy as np

from ..arrays import Floats
from ..errors import MmrnError
from ..search import Paths
from .registry import rewards
from .reward import Reward

Judge = Callable[[Any, Any], float]


class FeedbackBatch(Protocol):
    """What a component gives to a reward."""

    @property
    def feedback(self) -> Sequence[Any]:
        """Each item's, or None."""

    def analyses(self, paths: Paths) -> Sequence[Any]:
        """Each path as the component would show it to a user."""

    def standard_reward(self) -> Reward:
        """The reward of the other kinds of label."""


@dataclass(frozen=True)
class FeedbackReward:
    """Adds `judge`'s verdict, on the lines that have feedback, to the standard reward."""

    judge: Judge

    def __call__(self, batch: FeedbackBatch) -> Reward:
        standard, feedback = batch.standard_reward(), batch.feedback
        has_feedback = np.array([value is not None for value in feedback])

        def delayed(paths: Paths) -> Floats:
            total = np.zeros(len(paths)) if standard.delayed is None else standard.delayed(paths)
            judged = paths.take(rows := np.flatnonzero(has_feedback[paths.items]))
            pairs = zip(batch.analyses(judged), judged.items.tolist(), strict=True)
            total[rows] += [self.verdict(analysis, feedback[item]) for analysis, item in pairs]
            return total

        return replace(standard, delayed=delayed) if has_feedback.any() else standard

    def verdict(self, analysis: Any, feedback: Any) -> float:
        value = self.judge(analysis, feedback)
        if not isinstance(value, Real | np.bool_) or not math.isfinite(value):
            raise MmrnError(
                f"A reward must be a finite number, but {self.judge.__name__} returned "
                f"{value!r:.80} for the feedback {feedback!r:.80}."
            )
        return float(value)


def feedback_reward(name: str) -> Callable[[Judge], Judge]:
    """Register `judge(analysis, feedback) -> float` as the reward `name`."""

    def register(judge: Judge) -> Judge:
        rewards.register(name, func=FeedbackReward(judge))
        return judge

    return register
