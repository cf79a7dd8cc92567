"""Choosing among ranked queries. Those that give the same answers pool their probability."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import shortfalls
from ..kb.steps import Op
from .space import Queries

# Declining beats a query from a linked entity only at these odds: a name that training never
# saw can look like no name, and a doubtful answer says so by its confidence.
ODDS_TO_DECLINE = 20.0


class Choice(NamedTuple):
    """The best of the queries that give one set of answers."""

    path: int
    features: tuple[float, float]  # for calibration: log-odds with the ranker, and without


@dataclass
class _Outcome:
    path: int
    has_topic: bool
    declines: bool
    weight: float = 0.0
    step_probability: float = 0.0


def choose(queries: Queries, n_questions: int, k: int) -> list[list[Choice]]:
    """Each question's `k` likeliest sets of answers, best first."""
    paths, endings = queries.paths, queries.last_moves
    states = queries.frontier.states.take(endings["state"])
    sizes, declines = states["end"] - states["start"], states["op"] == Op.NO_TOPIC
    keys = np.where(endings["op"] == Op.COUNT, sizes + 2, states["digest"] + declines)
    weights = np.exp(-shortfalls(paths.items, paths.scores))
    steps = queries.step_scores.exp().numpy()
    has_topics = states["topic"] >= 0
    columns = np.arange(len(paths)), paths.items, keys, has_topics, declines, weights, steps
    order = np.argsort(-paths.scores, kind="stable")
    rows = zip(*(column[order].tolist() for column in columns), strict=True)
    outcomes: list[dict[int, _Outcome]] = [{} for _ in range(n_questions)]
    for path, question, key, has_topic, is_decline, weight, step_probability in rows:
        outcome = outcomes[question].setdefault(key, _Outcome(path, has_topic, is_decline))
        outcome.weight += weight
        outcome.step_probability += step_probability
    return [_best(list(own.values()), k) for own in outcomes]


def _best(outcomes: list[_Outcome], k: int) -> list[Choice]:
    outcomes.sort(key=lambda outcome: -outcome.weight)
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
