"""Where a batch's words stand among its tokens, sentences and lines."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from spacy.attrs import IS_SPACE, LOWER, ORTH, SENT_START, SHAPE
from spacy.tokens import Doc

from ..arrays import Bools, Ints, offsets_of

Hashes = NDArray[np.uint64]


class Batch(list[Doc]):
    """Docs that stay as they are while an encoder and its component read them, so are read once."""

    @classmethod
    def of(cls, docs: Sequence[Doc]) -> Batch:
        return docs if isinstance(docs, Batch) else cls(docs)

    @cached_property
    def columns(self) -> Hashes:
        names = [ORTH, LOWER, SHAPE, IS_SPACE, SENT_START]
        tables: list[Any] = [doc.to_array(names) for doc in self]
        return np.concatenate(tables) if tables else np.empty((0, len(names)), np.uint64)

    @cached_property
    def layout(self) -> Layout:
        is_space, opens = (self.columns[:, 3:] == 1).T
        return Layout.locate(self, is_space, opens)


def word_hashes(docs: Sequence[Doc]) -> Hashes:
    """A row for each token: the hashes of its text, its lower case and its shape."""
    return Batch.of(docs).columns[:, :3]


class Layout(NamedTuple):
    """The words of a batch of Docs: every token that is not whitespace."""

    token_bounds: Ints  # (docs + 1,) each Doc's tokens
    bounds: Ints  # (docs + 1,) each Doc's words
    tokens: Ints  # (words,) the index of each among the batch's tokens
    sentence_starts: Bools  # (words,) as far as the Docs know; a Doc's first word is one
    line_starts: Bools  # (words,) a Doc's first word is one

    @staticmethod
    def of(docs: Sequence[Doc]) -> Layout:
        return Batch.of(docs).layout

    @classmethod
    def locate(cls, docs: Sequence[Doc], is_space: Bools, opens: Bools) -> Layout:
        token_bounds = offsets_of([len(doc) for doc in docs])
        tokens = (~is_space).nonzero()[0]
        bounds = tokens.searchsorted(token_bounds)
        # A mark on whitespace passes to the next word. The extra slot is for trailing marks.
        lines, sentences = np.zeros((2, len(tokens) + 1), dtype=bool)
        lines[bounds] = sentences[bounds] = True
        sentences[tokens.searchsorted(opens.nonzero()[0])] = True
        if len(tokens) < len(is_space):
            spaces = np.flatnonzero(is_space)
            owners = np.searchsorted(token_bounds, spaces, side="right") - 1
            places = zip(owners.tolist(), (spaces - token_bounds[owners]).tolist(), strict=True)
            breaks = ["\n" in docs[owner][index].text for owner, index in places]
            lines[np.searchsorted(tokens, spaces[breaks])] = True
        return cls(token_bounds, bounds, tokens, sentences[:-1], lines[:-1])

    @property
    def n_tokens(self) -> int:
        return int(self.token_bounds[-1])
