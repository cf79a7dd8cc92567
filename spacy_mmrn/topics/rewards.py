"""The reward: a point for each turn that has its given, or else its corrected, topic."""

from dataclasses import dataclass

import numpy as np

from ..learning import Reward, rewards
from .correction import Labeller
from .evidence import Evidence
from .space import UNKNOWN


@dataclass(frozen=True)
class SegmentingBatch:
    """What a reward for `mmrn_topics` is given. Its actions are (turn, tag)."""

    evidence: Evidence
    labeller: Labeller


@rewards.register("topics")
def reward_topics(batch: SegmentingBatch) -> Reward:
    topics = batch.evidence.given
    if (topics == UNKNOWN).any():
        topics = batch.labeller(batch.evidence)
    tags = np.arange(2 * batch.evidence.keywords.shape[1])
    return Reward((tags // 2 == topics[:, None]).astype(np.float32))
