"""Where a batch's words stand among its tokens, sentences and lines."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import IS_SPACE, SENT_START
from spacy.tokens import Doc

from ..arrays import Bools, Ints, offsets_of


class Layout(NamedTuple):
    """The words of a batch of Docs: every token that is not whitespace."""

    token_bounds: Ints  # (docs + 1,) each Doc's tokens
    bounds: Ints  # (docs + 1,) each Doc's words
    tokens: Ints  # (words,) the index of each among the batch's tokens
    sentence_starts: Bools  # (words,) as far as the Docs know; a Doc's first word is one
    line_starts: Bools  # (words,) a Doc's first word is one

    @classmethod
    def of(cls, docs: Sequence[Doc]) -> Layout:
        token_bounds = offsets_of([len(doc) for doc in docs])
        columns: list[Any] = [doc.to_array([IS_SPACE, SENT_START]) for doc in docs]
        rows = columns[0] if len(docs) == 1 else np.concatenate([np.empty((0, 2)), *columns])
        is_space, opens = (rows == 1).T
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
