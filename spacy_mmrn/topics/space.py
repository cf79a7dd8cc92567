"""The search space: a topic for each turn, which either opens a segment or continues one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from spacy.attrs import SENT_START
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from ..arrays import Floats, Ints
from ..encoders.layout import Layout
from ..search import Lattice, Paths

UNKNOWN = -1


class Segment(NamedTuple):
    start: int  # tokens
    end: int
    topic: str


class Turns(NamedTuple):
    """The lines of a batch of Docs or, where they are not dialogues, the sentences."""

    layout: Layout
    word_bounds: Ints  # (turns + 1,) each turn's words
    bounds: Ints  # (docs + 1,) each Doc's turns

    @classmethod
    def of(cls, docs: Sequence[Doc], *, sentences: bool) -> Turns:
        layout = Layout.of(docs)
        opens = layout.line_starts
        if sentences:
            guessed = np.concatenate([_guess_sentences(doc) for doc in docs])
            opens = opens | layout.sentence_starts
            words = layout.tokens.searchsorted(np.flatnonzero(guessed))
            opens[words[words < len(opens)]] = True
        word_bounds = np.append(np.flatnonzero(opens), len(opens))
        return cls(layout, word_bounds, word_bounds.searchsorted(layout.bounds))

    @property
    def size(self) -> int:
        return len(self.word_bounds) - 1

    def tokens(self, doc: int) -> tuple[Ints, Ints]:
        """Where a Doc's turns start and end among its tokens."""
        words = self.word_bounds[self.bounds[doc] : self.bounds[doc + 1] + 1]
        first, tokens = self.layout.token_bounds[doc], self.layout.tokens
        return tokens[words[:-1]] - first, tokens[words[1:] - 1] + 1 - first

    def segments(self, doc: int, topics: Ints, labels: Sequence[str]) -> list[Segment]:
        """A Doc's runs of turns with one topic. `topics` has one for each turn of the batch."""
        own, (starts, ends) = topics[self.bounds[doc] : self.bounds[doc + 1]], self.tokens(doc)
        firsts = np.flatnonzero(np.diff(own, prepend=UNKNOWN))
        lasts = np.flatnonzero(np.diff(own, append=UNKNOWN))
        names = (labels[topic] for topic in own[firsts])
        return list(map(Segment, starts[firsts].tolist(), ends[lasts].tolist(), names, strict=True))

    def offsets(self, row: int, doc: Doc) -> list[int]:
        """The first character of each turn of `doc`, which is the batch's Doc number `row`."""
        return [doc[start].idx for start in self.tokens(row)[0].tolist()]


def _guess_sentences(doc: Doc) -> np.ndarray:
    """By punctuation, unless the Doc knows its sentences."""
    if doc.has_annotation(SENT_START):
        return np.zeros(len(doc), bool)
    return np.array(Sentencizer().predict([doc])[0], bool)


def topic_lattice(bounds: Ints, scores: Floats, changes: Floats | None = None) -> Lattice:
    """Tag 2t opens a segment of topic t, and 2t + 1 continues it. Masks `scores` in place."""
    tags = np.arange(scores.shape[1])
    is_allowed = (tags[:, None] // 2 == tags // 2) == (tags % 2 == 1)
    scores[bounds[bounds < len(scores)], 1::2] = -np.inf
    return Lattice.chain(
        bounds, scores, np.where(is_allowed, 0.0 if changes is None else changes, -np.inf)
    )


def topics_along(paths: Paths, n_topics: int) -> Ints:
    return paths.actions % (2 * n_topics) // 2
