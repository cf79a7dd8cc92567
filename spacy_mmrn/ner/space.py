"""The search space: BIOES tags over a batch's words, with what the Docs already hold as masks."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB
from spacy.tokens import Doc

from ..arrays import Floats, Ints, offsets_of, ranges
from ..encoders.layout import Layout
from ..iob import IOB_BEGIN, IOB_INSIDE
from ..search import Lattice, Paths

# Tag 0 is outside. Each label then has four tags, so a new label leaves the others' numbers alone.
UNKNOWN, OUTSIDE = -1, 0
BEGIN, INSIDE, END, SINGLE = 1, 2, 3, 4

Entity = tuple[int, int, str]  # a Doc's first token, the one after the last, and the label


def count_tags(n_labels: int) -> int:
    return 1 + 4 * n_labels


class Entities(NamedTuple):
    """Entities in order, by the batch's word numbers."""

    firsts: Ints
    lasts: Ints
    labels: Ints

    @property
    def lengths(self) -> Ints:
        return self.lasts - self.firsts + 1

    @property
    def words(self) -> Ints:
        return ranges(self.firsts, self.lengths)

    def least(self, values: Floats) -> Floats:
        """Each entity's least value. The last axis of `values` runs over the batch's words."""
        starts = offsets_of(self.lengths)[:-1]
        return np.minimum.reduceat(values[..., self.words], starts, axis=-1)

    def tags(self, n_words: int) -> Ints:
        tags, lengths = np.zeros(n_words, dtype=np.int64), self.lengths
        tags[self.words] = np.repeat(4 * self.labels + INSIDE, lengths)
        tags[self.lasts] = 4 * self.labels + END
        tags[self.firsts] = 4 * self.labels + np.where(lengths > 1, BEGIN, SINGLE)
        return tags


class TagSet:
    def __init__(self, n_labels: int) -> None:
        self.size = count_tags(n_labels)
        roles = np.array([OUTSIDE, *[BEGIN, INSIDE, END, SINGLE] * n_labels])
        self.labels = (np.arange(self.size) - 1) // 4
        self.opens, self.closes = np.isin(roles, (BEGIN, SINGLE)), np.isin(roles, (END, SINGLE))
        self.continues = np.isin(roles, (INSIDE, END))
        self.unfinished = np.isin(roles, (BEGIN, INSIDE))
        same_label = self.labels[:, None] == self.labels
        allowed = np.where(self.unfinished[:, None], self.continues & same_label, ~self.continues)
        self.transition_mask = np.where(allowed, 0.0, -np.inf)
        self.first_mask = np.where(self.continues, -np.inf, 0).astype(np.float32)
        self.last_mask = np.where(self.unfinished, -np.inf, 0).astype(np.float32)

    def lattice(
        self,
        docs: Sequence[Doc],
        layout: Layout,
        scores: Floats,
        transitions: Floats,
        *,
        within_sentences: bool,
    ) -> Lattice:
        """Masks `scores`, a row for each word, in place."""
        marks = np.concatenate([doc.to_array(ENT_IOB) for doc in docs])[layout.tokens]
        # Words that another component has claimed or blocked are left to it.
        if marks.any():
            scores[(marks == IOB_BEGIN) | (marks == IOB_INSIDE), OUTSIDE + 1 :] = -np.inf
        if within_sentences:
            starts = layout.sentence_starts.nonzero()[0]
        else:
            starts = layout.bounds[layout.bounds < len(scores)]
        scores[starts] += self.first_mask
        scores[starts - 1] += self.last_mask
        return Lattice.chain(layout.bounds, scores, transitions + self.transition_mask)

    def entities(self, paths: Paths) -> tuple[Entities, Ints]:
        """The entities along `paths`, and the offsets of each path's."""
        words, tags = np.divmod(paths.actions, self.size)
        opening = self.opens[tags].nonzero()[0]
        found = Entities(words[opening], words[self.closes[tags]], self.labels[tags[opening]])
        return found, opening.searchsorted(paths.offsets)


tag_set = cache(TagSet)


def locate_entities(paths: Paths, layout: Layout, labels: Sequence[str]) -> list[list[Entity]]:
    """Each path's entities, in its Doc's own token numbers."""
    found, offsets = tag_set(len(labels)).entities(paths)
    origins = layout.token_bounds[paths.items].repeat(offsets[1:] - offsets[:-1])
    starts, ends = layout.tokens[found.firsts] - origins, layout.tokens[found.lasts] - origins + 1
    names = map(labels.__getitem__, found.labels.tolist())
    entities = list(zip(starts.tolist(), ends.tolist(), names, strict=True))
    return [entities[start:end] for start, end in pairwise(offsets.tolist())]
