"""From scores and rewards to a loss.

A task wraps a batch's search space, scorer and reward as a `Problem`. An objective searches it
without gradients, then scores just the paths that it found with them.
"""

from .calibration import Calibrator
from .feedback import FeedbackReward, feedback_reward
from .objectives import Objective, max_margin, reinforce, reinforce_plus
from .phases import Phase
from .problems import LatticeProblem, Problem, SampledProblem, search_lattice
from .registry import objectives, rewards
from .reward import Reward, set_f1
from .softmax_margin import SoftmaxMargin

__all__ = [
    "Calibrator",
    "FeedbackReward",
    "LatticeProblem",
    "Objective",
    "Phase",
    "Problem",
    "Reward",
    "SampledProblem",
    "SoftmaxMargin",
    "feedback_reward",
    "max_margin",
    "objectives",
    "reinforce",
    "reinforce_plus",
    "rewards",
    "search_lattice",
    "set_f1",
]
