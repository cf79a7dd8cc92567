"""The vocabulary's static vectors, as an input that a trained network can rely on."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import torch
from spacy.strings import hash_string  # type: ignore[attr-defined]
from spacy.vocab import Vocab
from thinc.api import to_numpy
from torch import Tensor, nn

from ..errors import MmrnError
from ..networks import as_tensor

N_PROBES = 16

# The table that each module last found right. Kept apart, so that a module's copies don't copy it.
_CHECKED: WeakKeyDictionary[nn.Module, object] = WeakKeyDictionary()


def vector_width(vocab: Vocab) -> int:
    return vocab.vectors.shape[1] if vocab.vectors.size else 0


def look_up_vectors(vocab: Vocab, words: Sequence[str]) -> Tensor:
    """Each word's vector, else that of the word in another case, else zeros."""
    vectors = vocab.vectors
    if vectors.mode == "floret":
        return as_tensor(vectors.get_batch(words))
    row_of = vectors.key2row.get

    def find(word: str) -> int:
        for form in (word, word.title(), word.lower()):
            # `get_string_id` also knows the words that are spaCy's own symbols.
            if (row := row_of(vocab.strings[form])) is not None:
                return row
        return -1

    rows = np.array([row_of(hash_string(word)) or find(word) for word in words], dtype=np.int64)
    found = vectors.data[rows]
    found[(rows < 0).nonzero()[0]] = 0
    return as_tensor(found)


class StaticVectors(nn.Module):
    """Looks words up, and refuses a table other than the one seen in training."""

    probe_keys: Tensor
    probe_vectors: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.register_buffer("probe_keys", torch.zeros(N_PROBES, dtype=torch.int64))
        self.register_buffer("probe_vectors", torch.zeros(N_PROBES, width))
        self.register_buffer("scale", torch.ones(1))

    def remember(self, vocab: Vocab) -> None:
        keys = np.fromiter(vocab.vectors.key2row, np.uint64)
        if len(keys):
            spread = keys[np.linspace(0, len(keys) - 1, N_PROBES).astype(int)]
            self.probe_keys.copy_(torch.from_numpy(spread.view(np.int64)))
        self.probe_vectors.copy_(torch.from_numpy(self._probe(vocab)))
        rows = to_numpy(vocab.vectors.data[:10_000])
        self.scale.fill_(0.5 / max(float(rows.std()), 1e-6))

    def forward(self, vocab: Vocab, words: Sequence[str]) -> Tensor:
        if _CHECKED.get(self) is not vocab.vectors.data:
            self._check(vocab)
            _CHECKED[self] = vocab.vectors.data
        return look_up_vectors(vocab, words).mul_(self.scale.item())

    def _check(self, vocab: Vocab) -> None:
        if vector_width(vocab) != self.width or not np.array_equal(
            self._probe(vocab), self.probe_vectors.numpy()
        ):
            problem = "other vectors" if vector_width(vocab) else "none"
            raise MmrnError(
                f"This model was trained with word vectors of width {self.width}, but the "
                f"pipeline has {problem}. Bring them along from the trained pipeline: "
                "`nlp.vocab.vectors = trained_nlp.vocab.vectors`, or in a config, "
                "`initialize.vectors`."
            )

    def _probe(self, vocab: Vocab) -> np.ndarray:
        """A few words' vectors. Unlike a checksum, these still match after a user adds a word."""
        vectors = vocab.vectors
        if vectors.mode == "floret":
            return to_numpy(vectors.data[np.arange(N_PROBES) % len(vectors.data)])
        keys = self.probe_keys.numpy().view(np.uint64).tolist()
        return to_numpy(vectors.data[np.array([vectors.key2row.get(key, 0) for key in keys])])
