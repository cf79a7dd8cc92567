"""Delayed and approximate rewards, and pruning, on a space small enough to read."""

import numpy as np

from spacy_mmrn.search import Steps, beam_search

SEEK_REWARD = {"score_weight": 1e-3, "reward_weight": 1.0}


class Lock:
    """Three binary choices. The scores prefer 0, and only the code 1, 1, 1 is rewarded."""

    def __init__(self, estimates=False, prunes=False):
        self.estimates, self.prunes, self.expanded = estimates, prunes, 0

    def start(self):
        return np.array([0]), np.array([1])

    def expand(self, states):
        self.expanded += len(states)
        parents, actions = np.divmod(np.arange(2 * len(states)), 2)
        reached = 2 * states[parents] + actions
        on_course = np.isin(reached, [0b11, 0b111, 0b1111])
        return Steps(
            parents,
            actions,
            reached,
            scores=-actions.astype(float),
            final=reached >= 0b1000,
            rewards=(reached == 0b1111).astype(float),
            estimates=0.5 * on_course if self.estimates else None,
            barren=~on_course if self.prunes else None,
        )


def test_a_delayed_reward_takes_a_wide_beam():
    assert beam_search(Lock(), 1, **SEEK_REWARD).rewards.tolist() == [0]
    assert beam_search(Lock(), 4, **SEEK_REWARD)[0].tolist() == [1, 1, 1]


def test_an_approximate_reward_steers_a_narrow_beam_and_is_not_counted():
    paths = beam_search(Lock(estimates=True), 1, **SEEK_REWARD)
    assert (paths[0].tolist(), paths.rewards.tolist()) == ([1, 1, 1], [1])


def test_zero_reward_states_are_pruned_only_in_a_search_for_reward():
    lock = Lock(prunes=True)
    assert len(beam_search(lock, 4, k=8, **SEEK_REWARD)) == 1
    assert lock.expanded == 3
    assert len(beam_search(lock, 4, k=8, reward_weight=-1.0)) == 8


def test_a_margin_drops_paths_far_below_the_best():
    lock = Lock()
    assert beam_search(lock, 4, margin=0.5)[0].tolist() == [0, 0, 0]
    assert lock.expanded == 3
