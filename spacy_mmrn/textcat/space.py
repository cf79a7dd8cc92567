"""The search space: mark each word or don't. A mark keeps the word, or ends a phrase with it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..arrays import Bools, Floats, Ints, offsets_of, owners_of
from ..networks import pool
from ..search import Lattice, Paths

# The share of words that each structure marks, unless the component is given one.
SHARES = {"distill": 0.55, "phrases": 1 / 3, "none": 1.0}
FEWEST_KEPT = 4  # a shorter text has nothing to spare
_LEAST_MARGIN = 1e-3


class Structures(NamedTuple):
    """Texts as the classifier reads them."""

    words: Ints  # the batch's word numbers, text after text
    phrase_bounds: Ints | None  # into `words`
    bounds: Ints  # each text's phrases or, if there are none, its words


@dataclass(frozen=True)
class MarkSpace:
    """Over texts that all have words. The best path marks each text's highest-scoring share."""

    structure: str
    share: float
    bounds: Ints

    def lattice(self, scores: Tensor) -> tuple[Lattice, Tensor]:
        """From a score for each word; also its actions' scores, with gradients."""
        owners = owners_of(self.bounds)
        # Only the order within a text counts, so no gradient may move all its scores together.
        scores = scores - pool(scores[:, None], self.bounds, "mean")[owners, 0]
        centred = scores.numpy(force=True)
        margins, is_forced = self._margins(centred, owners)
        scores = scores + torch.from_numpy(margins - centred)
        masked = np.column_stack([np.where(is_forced, -np.inf, 0), margins])
        by_action = torch.stack([torch.zeros_like(scores), scores], dim=1)
        return Lattice.chain(self.bounds, masked, np.zeros((2, 2))), by_action

    def _margins(self, scores: Floats, owners: Ints) -> tuple[Floats, Bools]:
        """How far each word is above its text's cut, and whether every path marks it."""
        firsts, lengths = self.bounds[:-1], np.diff(self.bounds)
        counts, keys = np.ceil(self.share * lengths).astype(np.int64), scores.copy()
        if self.structure == "phrases":
            keys[self.bounds[1:] - 1] = np.inf
        else:
            counts = np.clip(FEWEST_KEPT, counts, lengths)
        order = np.lexsort((-keys, owners))
        ranks = np.argsort(order) - firsts[owners]
        # The cut lies at the best word that is left unmarked.
        cuts = scores[order[firsts + np.minimum(counts, lengths - 1)]]
        margins = np.maximum(abs(scores - cuts[owners]), _LEAST_MARGIN)
        is_forced = (ranks == 0) | (counts == lengths)[owners]
        return np.where(ranks < counts[owners], margins, -margins), is_forced

    def plain(self) -> Paths:
        """The structure that needs no policy: every word, or phrases of even length."""
        words, texts = np.arange(self.bounds[-1]), np.arange(len(self.bounds) - 1)
        marks = np.ones(len(words), bool)
        if self.structure == "phrases":
            to_the_end = self.bounds[1:][owners_of(self.bounds)] - 1 - words
            marks = to_the_end % round(1 / self.share) == 0
        return Paths(texts, self.bounds, 2 * words + marks, *np.zeros((2, len(texts))))

    def structures(self, paths: Paths) -> Structures:
        words, marks = np.divmod(paths.actions, 2)
        marked = np.flatnonzero(marks)
        bounds = marked.searchsorted(paths.offsets)
        if self.structure == "phrases":
            return Structures(words, np.append(0, marked + 1), bounds)
        return Structures(words[marked], None, bounds)

    def stretches(self, paths: Paths) -> tuple[Ints, Ints, Ints]:
        """The phrases, or the runs of kept words: their first and last words, and each path's."""
        words, marks = np.divmod(paths.actions, 2)
        opens = np.zeros(len(words) + 1, bool)
        opens[paths.offsets] = True
        if self.structure == "phrases":
            firsts, lasts = opens[:-1] | (np.roll(marks, 1) == 1), marks == 1
        else:
            firsts = (marks == 1) & (opens[:-1] | (np.roll(marks, 1) == 0))
            lasts = (marks == 1) & (opens[1:] | (np.roll(marks, -1) == 0))
        return words[firsts], words[lasts], offsets_of(firsts)[paths.offsets]
