"""A max-margin objective for delayed rewards, which many paths may earn by accident."""

from dataclasses import dataclass

from torch import Tensor

from ..arrays import shortfalls
from ..search import Paths
from .groups import log_sum_exp
from .problems import Problem
from .registry import objectives


@dataclass(frozen=True)
class SoftmaxMargin:
    """Algorithm 1 with both of its maxima softened, over the best `paths` of each search.

    The loss is log sum exp(f + cost) - log sum exp(f - sharpness * cost), where a path's cost is
    the reward that it falls short by. So all best-reward paths are references together, and the
    model's own scores settle which of them is meant. `sharpness` is 1 / epsilon of equation 1.
    """

    paths: int = 64
    sharpness: float = 3.0

    def __call__(self, problem: Problem) -> Tensor:
        references = problem.search(score_weight=1.0, reward_weight=self.sharpness, k=self.paths)
        violated = problem.search(score_weight=1.0, reward_weight=-1.0, k=self.paths)
        paths = Paths.join([references, violated]).distinct()
        scores, costs = problem.score(paths), shortfalls(paths.items, paths.rewards)
        feared = log_sum_exp(scores + scores.new_tensor(costs), paths.items)
        hoped = log_sum_exp(scores - scores.new_tensor(self.sharpness * costs), paths.items)
        return (feared - hoped).sum()


objectives.register("softmax-margin", func=SoftmaxMargin())
# With a soft reference, a rare label that the model ranks far down gets no gradient at all.
objectives.register("hard-softmax-margin", func=SoftmaxMargin(sharpness=1000.0))
