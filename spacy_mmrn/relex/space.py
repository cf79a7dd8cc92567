"""The search space. Words are numbered through a batch.

The upper level picks, at each word, relations whose head ends there. For each pick, the lower level
tags the words at which a tail ends. An argument then gets its length. So triples may overlap.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc

from ..arrays import Floats, Ints, owners_of, ranges, top_per_group
from ..encoders.layout import Layout
from .memory import Name

REACH, LONGEST = 64, 16  # words between the arguments' ends, and in an argument


def words_of(doc: Doc) -> Name:
    return tuple(token.lower_ for token in doc if not token.is_space)


class Words(NamedTuple):
    layout: Layout
    texts: list[Name]
    docs: Ints  # (words,) the Doc of each

    @classmethod
    def of(cls, docs: Sequence[Doc]) -> Words:
        layout = Layout.of(docs)
        return cls(layout, list(map(words_of, docs)), owners_of(layout.bounds))

    def picks(self, scores: np.ndarray, width: int) -> Ints:
        """The best (word, relation) rows: `width` for each ten words of a text, or all if 0."""
        n_words, n_relations = scores.shape
        most = min(width or n_relations, n_relations)
        relations = np.argpartition(-scores, most - 1, axis=1)[:, :most].ravel()
        words = np.arange(n_words).repeat(most)
        if not width:
            return np.column_stack([words, relations])
        # Stretches of 40 words share their quota, as a head often has several relations.
        firsts = self.layout.bounds[self.docs]
        stretches = firsts + (np.arange(n_words) - firsts) // 40 * 40
        best = top_per_group(stretches[words], scores[words, relations], 4 * width)
        return np.column_stack([words[best], relations[best]])

    def tails(self, picks: Ints) -> Ints:
        """Each pick with each word in reach: (head, relation, tail) rows."""
        heads, bounds = picks[:, 0], self.layout.bounds
        starts = np.maximum(heads - REACH, bounds[self.docs[heads]])
        counts = np.minimum(heads + REACH + 1, bounds[self.docs[heads] + 1]) - starts
        return np.column_stack([picks.repeat(counts, axis=0), ranges(starts, counts)])

    def firsts(self, lasts: Ints) -> Ints:
        """(arguments, LONGEST): the first word at each length, or -1 beyond the text."""
        firsts = lasts[:, None] - np.arange(LONGEST)
        return np.where(firsts >= self.layout.bounds[self.docs[lasts], None], firsts, -1)


def plausibility(triples: Ints, scores: Floats) -> Floats:
    """For choosing among readings of one triple: near mentions are likelier to state it."""
    return scores - 2 * np.log1p(abs(triples[:, 0] - triples[:, 2]))


def keys_of(rows: Ints) -> Ints:
    """One number for each pick or triple, to match them by."""
    keys = rows[:, 0] * 2**20 + rows[:, 1]
    return keys if rows.shape[1] == 2 else keys * 256 + rows[:, 2] - rows[:, 0] + 128
