"""Fixed vectors for words, shared by questions and by the names in a schema."""

import re
from collections.abc import Sequence
from hashlib import shake_128

import numpy as np
from spacy.vocab import Vocab
from thinc.api import to_numpy

from ..encoders.vectors import look_up_vectors, vector_width
from ..kb.strings import fold

SPELLING_WIDTH = 96
CENTRING_ROWS = 20_000
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SEGMENT_BOUNDARY = re.compile(r"[./#:](?! )")


def split_name(name: str) -> tuple[list[str], list[str]]:
    """The words of a dotted or slashed name's last part, and those of the parts before it."""
    *context, head = _SEGMENT_BOUNDARY.split(_WORD_BOUNDARY.sub(" ", name).rstrip("./#:"))
    return fold(head).split(), fold(" ".join(context[-2:])).split()


class Lexicon:
    """A word's vector is its meaning (the pipeline's static vector, if any) and its spelling.

    Each part has unit length. Spelling sums a random sign vector for each character trigram, so
    "directed" is near "director" in a pipeline with no vectors too.
    """

    def __init__(self, vocab: Vocab) -> None:
        self.vocab = vocab
        self.meaning_width = vector_width(vocab)
        self.width = self.meaning_width + SPELLING_WIDTH
        common = to_numpy(vocab.vectors.data[:CENTRING_ROWS])
        self.centre = _unit(common).sum(axis=0) / max(len(common), 1)

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        vectors = np.zeros((len(words), self.width), np.float32)
        if words and self.meaning_width:
            meanings = _unit(look_up_vectors(self.vocab, words).cpu().numpy())
            known = meanings.any(axis=1, keepdims=True)
            vectors[:, : self.meaning_width] = _unit(meanings - known * self.centre)
        for word, vector in zip(words, vectors, strict=True):
            vector[self.meaning_width :] = _spelling(word)
        return vectors

    def similarities(self, vector: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The greater of the cosines of meaning and of spelling, from 0 to 255."""
        split = self.meaning_width
        cosines = np.maximum(others[:, :split] @ vector[:split], others[:, split:] @ vector[split:])
        return (cosines.clip(0, 1) * 255 + 0.5).astype(np.uint8)


def _spelling(word: str) -> np.ndarray:
    marked = f"<{word[:32]}>"
    trigrams = (marked[at : at + 3].encode(errors="replace") for at in range(len(marked) - 2))
    bits = b"".join(shake_128(trigram).digest(SPELLING_WIDTH // 8) for trigram in trigrams)
    signs = np.unpackbits(np.frombuffer(bits, np.uint8)).reshape(-1, SPELLING_WIDTH) - 0.5
    return _unit(signs.sum(axis=0))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)) + 1e-9)
