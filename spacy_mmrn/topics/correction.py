"""From keywords to a topic for every turn, by searching for the best-rewarded labelling.

A turn is rewarded for fitting its topic, by its keywords and by a model of each topic's words;
for continuing the topic of a like turn; and for making segments that are alike within and unlike
their neighbours. The word model is refitted to the labels, and the search repeated.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints
from ..learning import Reward
from ..search import Paths
from .evidence import Evidence
from .space import UNKNOWN, topic_lattice, topics_along

COMMON = 0.1  # the share of a topic's words that come from all topics alike
SETTLED = 0.005  # the share of labels that may still change
# In nats, as the word model's likelihood is.
KEYWORD, CONTINUITY, SEGMENTS = 3.0, 2.0, 10.0
RERANKED = 8
# Few topics or short turns give little evidence, and no change of topic would be worth its cost.
# So the word model is scaled up until a turn's best topic leads the median by this much.
LEAD = 6.0
FIRST_COST, COOLING = 2.0, 0.75  # times the cost of a change; its fall with each correction


@dataclass(frozen=True)
class Labeller:
    word_scores: Floats  # (WORD_ROWS, topics): log p(word | topic) - log p(word)
    change_cost: float

    def __call__(self, evidence: Evidence) -> Ints:
        """Each turn's topic in the best-rewarded labelling that agrees with the given topics."""
        n_topics, fits = self.word_scores.shape[1], evidence.words @ self.word_scores
        vectors = _unit(fits - fits.mean(axis=1, keepdims=True))
        likeness = (vectors * np.roll(vectors, 1, axis=0)).sum(axis=1, keepdims=True)
        fits = fits + KEYWORD * evidence.keywords
        given = evidence.given[:, None]
        fits[(given != UNKNOWN) & (given != np.arange(n_topics))] = -np.inf
        opening = fits - self.change_cost - CONTINUITY * likeness
        immediate = np.stack([opening, fits], axis=2).reshape(len(fits), 2 * n_topics)
        paths = topic_lattice(evidence.bounds, immediate).best(RERANKED)
        reward = Reward(immediate, lambda paths: SEGMENTS * _structure(paths, vectors))
        best = replace(paths, rewards=reward(paths)).top(1, score_weight=0.0, reward_weight=1.0)
        return topics_along(best, n_topics)


def _structure(paths: Paths, vectors: Floats) -> Floats:
    """The mean likeness of segments' turns to their mean, less that of neighbouring means."""
    turns, tags = np.divmod(paths.actions, 2 * vectors.shape[1])
    starts = np.flatnonzero(tags % 2 == 0)
    members = sparse.csr_array(
        (np.ones(len(turns)), turns, np.append(starts, len(turns))), (len(starts), len(vectors))
    )
    means = members @ vectors / np.diff(members.indptr)[:, None]
    owners, directions = paths.owners[starts], _unit(means)
    between = (directions[1:] * directions[:-1]).sum(axis=1) * (owners[1:] == owners[:-1])
    counts = np.bincount(owners, minlength=len(paths))
    # The mean cosine of unit vectors to their mean is that mean's length.
    within = np.bincount(owners, np.linalg.norm(means, axis=1), len(paths)) / np.maximum(counts, 1)
    return within - np.bincount(owners[1:], between, len(paths)) / np.maximum(counts - 1, 1)


def correct_labels(
    evidence: Evidence, change_cost: float, rounds: int
) -> tuple[Floats, list[float]]:
    """The word model after at most `rounds` corrections, and the share of labels each changed."""
    numbers, given = np.arange(evidence.keywords.shape[1]), evidence.given[:, None]
    shares = evidence.keywords / evidence.keywords.sum(axis=1, keepdims=True).clip(1)
    shares = np.where(given == UNKNOWN, shares, given == numbers)
    rarity, first = _rarity(evidence), shares
    word_scores, changes = _fit_words(evidence.words, shares, rarity), []
    for done in range(rounds):
        # Cheap changes at first would let one topic take every greeting and farewell.
        cost = change_cost * max(FIRST_COST * COOLING**done, 1)
        topics = Labeller(word_scores, cost)(evidence)
        changes.append(float((shares[np.arange(len(topics)), topics] < 1).mean()))
        shares = topics[:, None] == numbers
        # The keywords' labels stay in the fit, so that no topic drifts from its name.
        word_scores = _fit_words(evidence.words, shares + first, rarity)
        if cost == change_cost and changes[-1] < SETTLED:
            break
    return word_scores, changes


def _rarity(evidence: Evidence) -> Floats:
    """Less for the words that most documents have, as greetings and farewells do."""
    turns = np.arange(len(evidence.given))
    members = sparse.csr_array((np.ones(len(turns), np.float32), turns, evidence.bounds))
    shares = (members @ evidence.words).sign().sum(axis=0) / len(evidence.bounds)
    return (1 - shares[:, None]) ** 2


def _fit_words(words: sparse.csr_array, shares: np.ndarray, rarity: Floats) -> Floats:
    counts = words.T @ shares.astype(np.float32)
    own, common = counts / counts.sum(axis=0).clip(1), counts.sum(axis=1, keepdims=True)
    # Unlike added counts, a fixed share of the common words favours no size of topic.
    scores = rarity * np.log(COMMON + (1 - COMMON) * own * counts.sum() / common.clip(1e-3))
    fits = words @ scores
    lead = (fits.max(axis=1) - np.median(fits, axis=1)).mean()
    return (scores * LEAD / np.clip(lead, LEAD / 5, LEAD)).astype(np.float32)


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
