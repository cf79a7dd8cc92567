"""Rewards: the only way that supervision reaches the loss."""

from collections.abc import Callable, Set
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..search import Paths


@dataclass(frozen=True)
class Reward:
    """A batch's reward, R(h). A difference in reward is the margin asked of the scores.

    `immediate` has a value for each action, indexed by its id once flattened, and can be searched
    exactly. `delayed` judges complete paths, and need not decompose. They add up.
    """

    immediate: Floats | None = None
    delayed: Callable[[Paths], Floats] | None = None

    def __call__(self, paths: Paths) -> Floats:
        total = np.zeros(len(paths))
        if self.immediate is not None:
            total += paths.total(self.immediate.ravel()[paths.actions])
        if self.delayed is not None:
            total += self.delayed(paths)
        return total


def set_f1(predicted: Set[object], gold: Set[object]) -> float:
    """The paper's reward for answers (section 4.1). Two empty sets agree."""
    size = len(predicted) + len(gold)
    return 2 * len(predicted & gold) / size if size else 1.0
