"""Every decoder against an enumeration that shares no code with it."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from spacy_mmrn.search import Lattice, LatticeStepper, beam_search

SEEDS = range(40)


def random_lattice(seed):
    """Mixed lengths, long and parallel arcs, forbidden actions and, for odd seeds, ties."""
    rng = np.random.default_rng(seed)
    n_tags = int(rng.integers(1, 4))
    bounds = np.cumsum([0, *rng.integers(0, 5, size=3)])
    arcs = [
        (start, end)
        for first, last in pairwise(bounds)
        for start in range(first, last)
        for end in range(start + 1, last + 1)
        for _ in range(rng.choice(3, p=[0.05, 0.85, 0.1] if end == start + 1 else [0.6, 0.4, 0]))
    ]
    starts, ends = np.array(arcs, dtype=np.int64).reshape(-1, 2).T

    def draw(*shape):
        values = rng.integers(-2, 3, shape) if seed % 2 else rng.normal(size=shape)
        return np.where(rng.random(shape) < 0.15, -np.inf, values).astype(np.float32)

    return Lattice(bounds, starts, ends, draw(len(arcs), n_tags), draw(n_tags, n_tags))


def enumerate_paths(lattice, item):
    """{actions: score} of every allowed path."""
    n_tags, found = lattice.scores.shape[1], {}

    def extend(position, actions, score):
        if score == -np.inf:
            return
        if position == lattice.bounds[item + 1]:
            found[actions] = score
            return
        for arc in np.flatnonzero(lattice.starts == position):
            for tag in range(n_tags):
                move = float(lattice.transitions[actions[-1] % n_tags, tag]) if actions else 0.0
                gain = move + float(lattice.scores[arc, tag])
                extend(lattice.ends[arc], (*actions, int(arc) * n_tags + tag), score + gain)

    extend(lattice.bounds[item], (), 0.0)
    return found


def paths_of(paths, item):
    return [tuple(paths[path].tolist()) for path in np.flatnonzero(paths.items == item)]


def assert_k_best(paths, item, expected, k):
    found = paths_of(paths, item)
    assert len(set(found)) == len(found)
    best = sorted(expected.values(), reverse=True)[:k]
    assert [expected[actions] for actions in found] == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("k", [1, 4, 1000])
def test_exact_k_best(seed, k):
    lattice = random_lattice(seed)
    paths = lattice.best(k)
    for item in range(3):
        assert_k_best(paths, item, enumerate_paths(lattice, item), k)
    assert paths.scores == pytest.approx(lattice.score(paths), abs=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("score_weight", "reward_weight"), [(1, 0), (1, -1), (1e-3, 1)])
def test_a_wide_beam_is_exact(seed, score_weight, reward_weight):
    lattice = random_lattice(seed)
    rewards = np.random.default_rng(seed).integers(0, 2, lattice.scores.shape).astype(float)
    weights = {"score_weight": score_weight, "reward_weight": reward_weight}
    paths = beam_search(LatticeStepper(lattice, rewards), 10_000, k=3, **weights)
    for item in np.flatnonzero(np.diff(lattice.bounds)):
        expected = {
            actions: score_weight * score + reward_weight * rewards.ravel()[list(actions)].sum()
            for actions, score in enumerate_paths(lattice, item).items()
        }
        assert_k_best(paths, item, expected, 3)
    assert paths.scores == pytest.approx(lattice.score(paths), abs=1e-5)
    assert paths.rewards == pytest.approx(paths.total(rewards.ravel()[paths.actions]))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_narrowest_beam_still_finds_an_allowed_path(seed):
    lattice = random_lattice(seed)
    paths = beam_search(LatticeStepper(lattice), 1)
    for item in np.flatnonzero(np.diff(lattice.bounds)):
        allowed = enumerate_paths(lattice, item)
        assert [actions in allowed for actions in paths_of(paths, item)] == [True] * bool(allowed)


@pytest.mark.parametrize("seed", SEEDS)
def test_regrets_are_max_marginals(seed):
    lattice = random_lattice(seed)
    expected = np.full(lattice.scores.size, np.inf)
    for item in range(3):
        scores = enumerate_paths(lattice, item)
        for actions, score in scores.items():
            np.minimum.at(expected, list(actions), max(scores.values()) - score)
    assert lattice.regrets.ravel() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_margins_of_any_path(seed):
    lattice = random_lattice(seed)
    paths = lattice.sample(1, np.random.default_rng(seed))
    expected = []
    for path, item in enumerate(paths.items):
        scores = enumerate_paths(lattice, item).items()
        for action in paths[path]:
            having = max(score for actions, score in scores if action in actions)
            lacking = max((s for actions, s in scores if action not in actions), default=-np.inf)
            expected.append(having - lacking)
    assert lattice.margins(paths) == pytest.approx(np.array(expected), abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("from_pool", [False, True])
def test_samples_follow_the_softmax(seed, from_pool):
    lattice, rng, n = random_lattice(seed), np.random.default_rng(0), 2000
    paths = lattice.best(1000).draw(n, rng) if from_pool else lattice.sample(n, rng)
    for item in range(3):
        scores, counts = enumerate_paths(lattice, item), Counter(paths_of(paths, item))
        assert set(counts) <= set(scores)
        weights = np.exp(list(scores.values()))
        shares = [counts[actions] / n for actions in scores]
        assert shares == pytest.approx(weights / weights.sum(), abs=0.04)


def test_a_long_input_keeps_small_differences_apart():
    scores = np.tile(np.float32([1000.0, 1000.001]), (200_000, 1))
    lattice = Lattice.chain(np.array([0, len(scores)]), scores, np.zeros((2, 2)))
    assert (lattice.best().actions % 2 == 1).all()
