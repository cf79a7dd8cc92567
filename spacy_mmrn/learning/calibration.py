"""Margins to probabilities: a logistic regression on a few features of each prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints

# The pull towards the starting weights. It keeps a small or flawless dev set from giving 0 or 1.
PRIOR_STRENGTH = 1.0


@dataclass(frozen=True)
class Calibrator:
    weights: Sequence[float]  # one for each feature, then the intercept

    def __call__(self, features: Floats) -> Floats:
        """The probability that each prediction, a row of `features`, is right."""
        logits = features @ np.asarray(self.weights[:-1]) + self.weights[-1]
        return np.exp(-np.logaddexp(0.0, -logits))

    def fit(self, features: Floats, correct: Bools) -> Calibrator:
        """The likeliest weights, with this calibrator's as the prior."""
        from scipy.optimize import minimize  # slow to import, and only training needs it

        inputs, prior = np.column_stack([features, np.ones(len(features))]), np.array(self.weights)

        def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
            logits, pull = inputs @ weights, PRIOR_STRENGTH * (weights - prior)
            loss = np.logaddexp(0.0, logits).sum() - logits[correct].sum()
            errors = Calibrator(weights.tolist())(features) - correct
            return loss + pull @ (weights - prior) / 2, inputs.T @ errors + pull

        return Calibrator(minimize(loss_and_gradient, prior, jac=True).x.tolist())


def fit_temperature(scores: Floats, labels: Ints) -> float:
    """What to divide each row of class scores by, so that their softmax fits the labels best."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    def loss(log_temperature: float) -> float:
        fits = log_softmax(scores / np.exp(log_temperature), axis=1)[np.arange(len(labels)), labels]
        return PRIOR_STRENGTH * log_temperature**2 - fits.sum(dtype=np.float64)

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3)).x))
