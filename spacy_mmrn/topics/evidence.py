"""What the reward knows of each turn: its words, its keywords, and its topic if that is given."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from spacy.training import Example

from ..arrays import Floats, Ints, offsets_of
from ..corpus import supervision
from ..corpus.predictions import topics_at
from ..encoders.layout import word_hashes
from .keywords import Keywords
from .space import UNKNOWN, Turns

WORD_ROWS = 32_749


class Evidence(NamedTuple):
    """A row for each turn."""

    bounds: Ints  # (documents + 1,)
    words: sparse.csr_array  # whether it holds each hashed word
    keywords: Floats  # (turns, topics)
    given: Ints  # its topic, or UNKNOWN

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        turns: Turns,
        keywords: Keywords,
        number_topics: Callable[[Iterable[str]], Ints],
    ) -> Evidence:
        docs = [example.predicted for example in examples]
        hashes = word_hashes(docs)[turns.layout.tokens, 1]
        ones, columns = np.ones(len(hashes), np.float32), (hashes % WORD_ROWS).astype(int)
        words = sparse.csr_array((ones, columns, turns.word_bounds.copy()), (turns.size, WORD_ROWS))
        words.sum_duplicates()
        topics = [
            topic
            for row, eg in enumerate(examples)
            for topic in topics_at(supervision(eg).topics or (), turns.offsets(row, eg.predicted))
        ]
        given = np.full(len(topics), UNKNOWN)
        given[[topic is not None for topic in topics]] = number_topics(filter(None, topics))
        return cls(turns.bounds, words.sign(), keywords.count(docs, turns), given)

    @staticmethod
    def join(parts: Sequence[Evidence]) -> Evidence:
        bounds, words, keywords, given = zip(*parts, strict=True)
        lengths = np.concatenate(list(map(np.diff, bounds)))
        stacked = sparse.vstack(words, format="csr")
        return Evidence(
            offsets_of(lengths), stacked, np.concatenate(keywords), np.concatenate(given)
        )
