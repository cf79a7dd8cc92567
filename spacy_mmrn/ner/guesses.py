"""Rewards for the words of which a partial example says nothing.

Taken as outside, they teach a model to find nothing; left alone, to find everything. So they earn
their usual tags where the corpus shows those, and a fresh sample of the rest is presumed outside
at each update, just large enough to balance the marked entities. As the averaged model matures,
what it is sure of takes the place of both.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Ints, offsets_of, ranges
from ..corpus.names import presumed_share
from ..search import Lattice
from .space import OUTSIDE, UNKNOWN, TagSet
from .survey import Survey

# Between these numbers of updates, trust in the averaged model grows from none to full.
UNTRUSTED, TRUSTED = 500, 1500
RATE = 1.0
SURE = 1.0  # a margin
USUAL_BONUS = 2.0  # what a word's usual tags add to the averaged model's scores


@dataclass(frozen=True)
class Guesser:
    survey: Survey
    updates: int
    teacher: Callable[[], Lattice]  # the averaged model's

    @property
    def trust(self) -> float:
        return float(np.clip((self.updates - UNTRUSTED) / (TRUSTED - UNTRUSTED), 0, 1))

    def guess(
        self, orths: NDArray[np.uint64], tags: TagSet, known: Ints, rng: np.random.Generator
    ) -> Bools:
        """The tags that each word may have, or none; to be used where `known` has none."""
        usual, every_tag = self.survey.usual_tags(orths, tags), np.arange(tags.size)
        guesses, dice = usual.copy(), rng.random(len(known))
        guesses[~usual.any(axis=1) & (dice < presumed_share(self.survey.marked_share)), OUTSIDE] = 1
        if not self.trust:
            return guesses
        others = (known[:, None] != UNKNOWN) & (known[:, None] != every_tag)
        lattice = self.teacher().reweighted(1.0, (USUAL_BONUS * usual - 100 * others).astype("f"))
        best = lattice.best()
        margins, heeded = lattice.margins(best), rng.random(len(known))
        # An entity is taken or left whole.
        found, _ = tags.entities(best)
        lengths = found.lasts - found.firsts + 1
        words = ranges(found.firsts, lengths)
        least = np.minimum.reduceat(margins[words], offsets_of(lengths)[:-1])
        margins[words] = least.repeat(lengths)
        for draws in (dice, heeded):
            draws[words] = draws[found.firsts].repeat(lengths)
        is_sure = (margins > SURE) & (heeded < self.trust)
        own = best.actions[:, None] % tags.size == every_tag
        own = np.where((dice < max(RATE, presumed_share(self.survey.marked_share)))[:, None], own, own & usual)
        return np.where(is_sure[:, None], own, guesses)
