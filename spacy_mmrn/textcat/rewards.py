"""The reward of a structure: how likely the classifier finds the text's label, given only that."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ..arrays import Floats, Ints
from ..learning import Reward, rewards
from ..search import Paths


@dataclass(frozen=True)
class ClassifyingBatch:
    """What a reward for `mmrn_textcat` is given. Its actions are (word, whether it is marked)."""

    labels: Ints  # the number of each item's class
    classify: Callable[[Paths], Tensor]  # the averaged classifier's log-probabilities


@rewards.register("likelihood")
def reward_likelihood(batch: ClassifyingBatch) -> Reward:
    def delayed(paths: Paths) -> Floats:
        return batch.classify(paths).numpy()[np.arange(len(paths)), batch.labels[paths.items]]

    return Reward(delayed=delayed)
