"""A vector for each word type, from its letters, its shape, its identity and its static vector."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from spacy.vocab import Vocab
from torch import Tensor, nn

from ..arrays import Floats, Ints, number_distinct, offsets_of
from ..jit import float_kernel, kernel
from ..networks import Dropout, drop_rows, pool, take_rows
from .layout import Hashes
from .products import Dense, predicts_on_cpu
from .vectors import StaticVectors

LETTER_ROWS, LETTER_WIDTH, LETTER_WINDOW = 1021, 16, 5
SHAPE_ROWS, SHAPE_WIDTH = 1021, 16
# Of a longer word, only this many letters at each end are read.
EDGE_LETTERS = 12
LEXICON_WIDTH, LEXICON_DROPOUT = 32, 0.5
# A row gets few updates, and Adam's steps have one size, so rows are scaled up to learn in time.
LEXICON_GAIN = 4.0


class Letters(nn.Module):
    """A convolution over each word's characters, and the maximum of each filter."""

    def __init__(self, filters: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(LETTER_ROWS, LETTER_WIDTH)
        self.filters = nn.Linear(LETTER_WINDOW * LETTER_WIDTH, filters)

    def forward(self, words: Sequence[str]) -> Tensor:
        edge = EDGE_LETTERS
        words = [word if len(word) <= 2 * edge else word[:edge] + word[-edge:] for word in words]
        codes = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), np.uint32)
        offsets = offsets_of(list(map(len, words)))
        windows, embeddings = _letter_windows(codes, offsets), self.embed.weight
        if predicts_on_cpu(self, embeddings):
            return torch.from_numpy(_strongest(*self._responses, windows, offsets))
        responses = self.filters(take_rows(embeddings, windows.ravel()).view(len(codes), -1))
        return pool(responses, offsets, "max")

    @cached_property
    def _responses(self) -> tuple[Floats, Floats]:
        """What each letter adds to each filter from each place of a window, and the biases."""
        weights = self.filters.weight.unflatten(1, (LETTER_WINDOW, LETTER_WIDTH))
        table = torch.einsum("le,fpe->lpf", self.embed.weight, weights).contiguous()
        # A view would dangle once torch moves the weights to shared memory for a worker.
        return table.numpy(), self.filters.bias.clone().numpy()

    def forget(self) -> None:
        vars(self).pop("_responses", None)


@kernel
def _letter_windows(codes: NDArray[np.uint32], offsets: Ints) -> Ints:
    """For each letter, the embedding rows of its neighbours. Row 0 lies beyond the word's ends."""
    windows = np.zeros((len(codes), LETTER_WINDOW), np.int64)
    for word in range(len(offsets) - 1):
        for centre in range(offsets[word], offsets[word + 1]):
            for place in range(LETTER_WINDOW):
                letter = centre + place - LETTER_WINDOW // 2
                if offsets[word] <= letter < offsets[word + 1]:
                    windows[centre, place] = codes[letter] % LETTER_ROWS
    return windows


@float_kernel
def _strongest(table: Floats, biases: Floats, windows: Ints, offsets: Ints) -> Floats:
    maxima = np.zeros((len(offsets) - 1, len(biases)), np.float32)
    for word, best in enumerate(maxima):
        for centre in range(offsets[word], offsets[word + 1]):
            a, b, c, d, e = windows[centre]
            is_first = centre == offsets[word]
            for f in range(len(best)):
                response = biases[f] + table[a, 0, f] + table[b, 1, f] + table[c, 2, f]
                response += table[d, 3, f] + table[e, 4, f]
                best[f] = response if is_first else max(best[f], response)
    return maxima


class Lexicon(nn.Module):
    """An embedding for the words seen in training; other words get zeros.

    A word claims one of two hashed rows when training first meets it, so no pass over the corpus
    is needed, frequent words come first, and an unseen word never borrows another's row.
    """

    owners: Tensor

    def __init__(self, rows: int, width: int) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(torch.randn(rows, width) * 0.01)
        self.register_buffer("owners", torch.zeros(rows, dtype=torch.int64))

    def forward(self, hashes: Hashes) -> Tensor:
        owners, size = self.owners.numpy().view(np.uint64), np.uint64(len(self.owners))
        first, second = hashes % size, hashes // size % size
        if self.training:
            for choice in (first, second):
                new = (owners[first] != hashes) & (owners[second] != hashes) & (owners[choice] == 0)
                owners[choice[new]] = hashes[new]
        rows = np.where(owners[first] == hashes, first, second).astype(np.int64)
        gains = (owners[rows] == hashes)[:, None] * np.float32(LEXICON_GAIN)
        found = take_rows(self.embeddings, rows)
        found = found * torch.as_tensor(gains, device=found.device)
        return drop_rows(found, LEXICON_DROPOUT) if self.training else found


class WordTypes(nn.Module):
    def __init__(
        self, width: int, filters: int, lexicon_rows: int, vector_width: int, word_dropout: float
    ) -> None:
        super().__init__()
        self.letters = Letters(filters)
        self.shapes = nn.Embedding(SHAPE_ROWS, SHAPE_WIDTH)
        nn.init.normal_(self.shapes.weight, std=0.1)
        self.lexicon = Lexicon(lexicon_rows, LEXICON_WIDTH)
        self.vectors = StaticVectors(vector_width) if vector_width else None
        # Names are easy to learn by heart, so the inputs take more dropout than the states.
        self.dropout, self.word_dropout = Dropout(share=5 / 3), word_dropout
        self.mix = Dense(filters + SHAPE_WIDTH + LEXICON_WIDTH + vector_width, width)
        self.norm = nn.LayerNorm(width)
        nn.init.constant_(self.norm.weight, 0.5)

    def forward(self, vocab: Vocab, hashes: Hashes) -> Tensor:
        """A vector for each row of `word_hashes`."""
        return take_rows(*self.distinct(vocab, hashes))

    def distinct(self, vocab: Vocab, hashes: Hashes) -> tuple[Tensor, Ints]:
        """A vector for each distinct word, and the number of each row's."""
        firsts, type_of = number_distinct(np.ascontiguousarray(hashes[:, 0]))
        return self._embed(vocab, *hashes[firsts].T), type_of

    def _embed(self, vocab: Vocab, orths: Hashes, lowers: Hashes, shapes: Hashes) -> Tensor:
        strings, rate = vocab.strings, self.word_dropout if self.training else 0.0
        words = [strings[orth] for orth in orths.tolist()]
        shape_rows = (shapes % np.uint64(SHAPE_ROWS)).view(np.int64)
        parts = [
            drop_rows(self.letters(words) * 0.5, rate),
            take_rows(self.shapes.weight, shape_rows),
            self.lexicon(lowers),
        ]
        if self.vectors is not None:
            parts.append(drop_rows(self.vectors(vocab, words).to(parts[0].device), rate))
        return self.norm(self.mix(self.dropout(torch.cat(parts, dim=1))))
