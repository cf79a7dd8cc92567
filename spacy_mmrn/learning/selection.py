"""The instance selector: keep or drop each training example, with no clean labels to go by.

The reward for keeping one is the chance that its label is right, less the chance that it is wrong.
Those come from the classifier's scores for it over the epochs, which hold what was learned before
the label could be memorised, and from a fitted share of labels that are drawn at random.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Floats, Ints

REFIT, FITTED = 50, 5000  # batches between fits of the noise, and the examples that they use
SUREST, MOST_NOISE = 0.25, 0.7  # shares of the examples
SHARPNESSES = np.geomspace(0.5, 8, 25).tolist()


class SelectionPolicy(nn.Module):
    """Scores keeping an example. It starts from the odds that the label is right."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.tensor([1.0, 0.0, 0.0, 0.0]))

    def forward(self, features: Floats) -> Tensor:
        return self.weights.new_tensor(features) @ self.weights


@dataclass
class Case:
    scores: Floats  # mean log-probabilities
    label: int
    score: float = 1.0  # the policy's: above 0, it is kept
    visits: int = 0


@dataclass
class Selector:
    cases: dict[Hashable, Case] = field(default_factory=dict)
    batches: int = 0
    noise: float = 0.0
    sharpness: float = 1.0  # undoes the flattening that training on noise causes
    shares: Floats | None = None  # of each label

    def observe(self, keys: Sequence[Hashable], scores: Floats, labels: Ints) -> list[Case]:
        cases = []
        for key, row, label in zip(keys, scores, labels.tolist(), strict=True):
            cases.append(case := self.cases.setdefault(key, Case(row, label)))
            case.visits += 1
            case.scores = case.scores + (row - case.scores) / case.visits
        return cases

    def assess(self, cases: Sequence[Case]) -> tuple[Floats, Floats]:
        """The policy's features, and the reward for keeping each."""
        if self.batches % REFIT == 0:
            self._fit()
        self.batches += 1
        assert self.shares is not None
        scores, labels = _stack(cases)
        right, wrong = self._explanations(scores, labels, self.sharpness)
        own = scores[np.arange(len(labels)), labels]
        odds = np.log(right / (wrong + 1e-12)).clip(-10, 10)
        features = np.column_stack([odds, own, own - scores.max(axis=1), np.ones(len(own))])
        return features, (right - wrong) / (right + wrong)

    def _explanations(
        self, scores: Floats, labels: Ints, sharpness: float
    ) -> tuple[Floats, Floats]:
        """How likely each label is as the true one, and as a random one that is not."""
        assert self.shares is not None
        chances = np.exp(sharpness * (scores - scores.max(axis=1, keepdims=True)))
        true = chances[np.arange(len(labels)), labels] / chances.sum(axis=1)
        drawn = self.noise * self.shares[labels]
        return true * (1 - self.noise + drawn) + 1e-12, (1 - true) * drawn

    def _fit(self) -> None:
        cases = list(self.cases.values())
        scores, labels = _stack(cases[:: len(cases) // FITTED + 1])
        self.shares = (np.bincount(labels, minlength=scores.shape[1]) + 1) / (
            len(labels) + scores.shape[1]
        )

        # By likelihood alone, a classifier that has learned the noise would leave none to explain.
        # Where it is surest it is seldom wrong, so there a disagreement is the label's fault.
        best, margins = scores.argmax(axis=1), np.ptp(np.sort(scores)[:, -2:], axis=1)
        is_sure = margins >= np.quantile(margins, 1 - SUREST)
        differing = (best != labels)[is_sure].mean() / (1 - self.shares[best[is_sure]].mean())
        self.noise = float(np.clip(differing, 1e-4, MOST_NOISE))

        def fit(sharpness: float) -> float:
            return np.log(np.add(*self._explanations(scores, labels, sharpness))).mean()

        self.sharpness = max(SHARPNESSES, key=fit)


def _stack(cases: Sequence[Case]) -> tuple[Floats, Ints]:
    return np.array([case.scores for case in cases], float), np.array([c.label for c in cases])
