"""A batch of documents as the arrays that name matching reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from spacy.attrs import IS_STOP, ORTH
from spacy.tokens import Doc

from ..arrays import Ints, offsets_of
from ..jit import kernel
from ..kb.hashing import HALF, MAX_SLIPS, SPACE, ZERO, bucket, hash_bytes, hash_slips, join
from ..kb.names import NameIndex
from ..kb.strings import fold

CORRECTIONS = 4
TOKEN = np.dtype(
    [
        ("key", "u8"),  # the hash of the folded text, and its shift
        ("shift", "u8"),
        ("spelling", "u8"),  # the same for the text as written
        ("spelling_shift", "u8"),
        ("start", "i4"),  # of the folded text, in `Words.folded`
        ("length", "i4"),
        ("words", "i4"),  # 0 for punctuation, 2 for "U.S."
        ("names", "i4"),  # how many names hold this word
        ("corrections", "i4", (CORRECTIONS,)),  # words of names one slip away, commonest first
        ("stop", "?"),
        ("capital", "?"),
        ("upper", "?"),
        ("digit", "?"),
        ("tag", "?"),  # begins with # or @
        ("line_break", "?"),
    ],
    align=True,
)


class Words(NamedTuple):
    """`tokens` has a row for each token of `docs`; document i has `bounds[i]:bounds[i + 1]`."""

    docs: Sequence[Doc]
    bounds: Ints
    tokens: np.ndarray
    folded: np.ndarray

    @classmethod
    def of(cls, docs: Sequence[Doc], index: NameIndex) -> Words:
        bounds = offsets_of([len(doc) for doc in docs])
        if not bounds[-1]:
            return cls(docs, bounds, np.zeros(0, TOKEN), _encode([])[0])
        attributes = np.concatenate([doc.to_array([ORTH, IS_STOP]) for doc in docs])
        orths, firsts, type_of = np.unique(attributes[:, 0], return_index=True, return_inverse=True)
        strings = docs[0].vocab.strings
        texts = [strings[orth] for orth in orths.tolist()]
        folded, cuts = _encode(list(map(fold, texts)))
        types = np.zeros(len(texts), TOKEN)
        types["stop"] = attributes[firsts, 1]
        types["capital"] = [text != text.lower() for text in texts]
        types["upper"] = [len(text) > 1 and text.isupper() for text in texts]
        _describe(types, *_encode(texts), folded, cuts)
        _correct(types, folded, index.words, index.slips, index.slip_directory)
        return cls(docs, bounds, np.asarray(types.take(type_of)), folded)


def _encode(texts: list[str]) -> tuple[np.ndarray, Ints]:
    encoded = [text.encode(errors="replace") for text in texts]
    return np.frombuffer(b"".join(encoded), np.uint8), offsets_of(list(map(len, encoded)))


@kernel
def _describe(
    types: np.ndarray, written: np.ndarray, places: Ints, folded: np.ndarray, cuts: Ints
) -> None:
    for row in range(len(types)):
        word, start, end = types[row], cuts[row], cuts[row + 1]
        word.key, word.shift = hash_bytes(folded, start, end)
        word.spelling, word.spelling_shift = hash_bytes(written, places[row], places[row + 1])
        word.start, word.length, word.words = start, end - start, end > start
        for at in range(start, end):
            word.words += folded[at] == SPACE
            word.digit |= 48 <= folded[at] <= 57
        for at in range(places[row], places[row + 1]):
            word.tag |= at == places[row] and (written[at] == 35 or written[at] == 64)
            word.line_break |= written[at] == 10


@kernel
def _correct(
    types: np.ndarray,
    folded: np.ndarray,
    words: np.ndarray,
    slips: np.ndarray,
    directory: np.ndarray,
) -> None:
    hashes = np.empty(MAX_SLIPS, np.uint64)
    for row in range(len(types)):
        word = types[row]
        best = word.corrections
        best[:] = -1
        count = hash_slips(folded, word.start, word.start + word.length, hashes)
        for value in hashes[: 1 if word.stop else count]:
            start, end = bucket(value, directory)
            for slip in range(start, end):
                other = slips[slip].word
                if slips[slip].hash != value >> HALF:
                    continue
                if words[other].hash == word.key:
                    word.names = words[other].names
                elif count > 1 and not word.stop:
                    _rank(best, other, words)


@kernel
def _rank(best: np.ndarray, word: int, words: np.ndarray) -> None:
    """Insert a word among the commonest so far."""
    for place in range(len(best)):
        if word == best[place] or word < 0:
            return
        if best[place] < 0 or words[word].names > words[best[place]].names:
            word, best[place] = best[place], word


@kernel
def hash_span(tokens: np.ndarray, start: int, end: int) -> tuple[np.uint64, np.uint64]:
    """The hash of a span folded, and as written."""
    key = spelling = ZERO
    for at in range(start, end):
        key = join(key, tokens[at].key, tokens[at].shift)
        spelling = join(spelling, tokens[at].spelling, tokens[at].spelling_shift)
    return key, spelling
