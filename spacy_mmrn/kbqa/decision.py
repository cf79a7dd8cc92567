"""Choosing among ranked queries, by the F1 that their answers can expect.

Queries that give the same answers pool their probability, and those whose answers overlap support
each other.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..jit import kernel
from ..kb.execution import shared
from ..kb.steps import Op
from .space import Queries

# Declining beats a query from a linked entity only at these odds: a name that training never
# saw can look like no name, and a doubtful answer says so by its confidence.
ODDS_TO_DECLINE = 20.0
OVERLAP = 1.0
TEMPERATURE = 1.0


class Choice(NamedTuple):
    """The best of the queries that give one set of answers."""

    path: int
    features: tuple[float, float]  # for calibration: log-odds with the ranker, and without


@dataclass
class _Outcome:
    path: int
    has_topic: bool
    declines: bool
    support: float
    weight: float = 0.0
    step_probability: float = 0.0


def choose(queries: Queries, n_questions: int, k: int) -> list[list[Choice]]:
    """Each question's `k` likeliest sets of answers, best first."""
    paths, endings = queries.paths, queries.last_moves
    states = queries.frontier.states.take(endings["state"])
    sizes, declines = states["end"] - states["start"], states["op"] == Op.NO_TOPIC
    keys = np.where(endings["op"] == Op.COUNT, sizes + 2, states["digest"] + declines)
    peaks = np.full(n_questions, -np.inf)
    np.maximum.at(peaks, paths.items, paths.scores)
    weights, steps = (
        np.exp((paths.scores - peaks[paths.items]) / TEMPERATURE),
        queries.step_scores.exp().numpy(),
    )
    ends = np.where(endings["op"] == Op.COUNT, states["start"], states["end"])
    support = OVERLAP * _support(
        queries.frontier.pool, states["start"].copy(), ends, paths.items, weights
    )
    columns = (
        np.arange(len(paths)),
        paths.items,
        keys,
        states["topic"] >= 0,
        declines,
        support,
        weights,
        steps,
    )
    order = np.argsort(-paths.scores, kind="stable")
    rows = zip(*(column[order].tolist() for column in columns), strict=True)
    outcomes: list[dict[int, _Outcome]] = [{} for _ in range(n_questions)]
    for path, question, key, has_topic, is_decline, backing, weight, step_probability in rows:
        outcome = outcomes[question].setdefault(key, _Outcome(path, has_topic, is_decline, backing))
        outcome.weight += weight
        outcome.step_probability += step_probability
    return [_best(list(own.values()), k) for own in outcomes]


@kernel
def _support(pool: np.ndarray, starts: Ints, ends: Ints, items: Ints, weights: Floats) -> Floats:
    """For each query, the weighted F1 of its nodes against its question's other sets of nodes."""
    support = np.zeros(len(items))
    for one in range(len(items)):
        nodes = pool[starts[one] : ends[one]]
        for other in range(one + 1, len(items)):
            if items[other] != items[one]:
                break
            common = shared(pool, starts[other], ends[other], nodes, len(nodes))[0]
            sizes = len(nodes) + ends[other] - starts[other]
            if 0 < 2 * common < sizes:
                support[one] += weights[other] * 2 * common / sizes
                support[other] += weights[one] * 2 * common / sizes
    return support


def _best(outcomes: list[_Outcome], k: int) -> list[Choice]:
    outcomes.sort(key=lambda outcome: -outcome.weight - outcome.support)
    total = sum(outcome.weight for outcome in outcomes)
    if len(outcomes) > 1 and outcomes[0].declines:
        decline, query = outcomes[:2]
        if query.has_topic and decline.weight < ODDS_TO_DECLINE * query.weight:
            del outcomes[0]
    return [
        Choice(best.path, (_logit(best.weight / total), _logit(best.step_probability)))
        for best in outcomes[:k]
    ]


def _logit(probability: float) -> float:
    return math.log((probability + 1e-3) / (1 + 1e-3 - min(probability, 1.0)))
