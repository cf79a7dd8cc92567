"""A vector for each word type, from its letters, its shape, its identity and its static vector."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from spacy.vocab import Vocab
from torch import Tensor, nn

from ..arrays import offsets_of, ranges
from ..networks import Dropout
from .vectors import StaticVectors

Hashes = NDArray[np.uint64]

LETTER_ROWS, LETTER_WIDTH, LETTER_WINDOW = 1021, 20, 5
SHAPE_ROWS, SHAPE_WIDTH = 1021, 16
# Of a longer word, only this many letters at each end are read.
EDGE_LETTERS = 12


class Letters(nn.Module):
    """A convolution over each word's characters, and the maximum of each filter."""

    def __init__(self, filters: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(LETTER_ROWS, LETTER_WIDTH)
        self.filters = nn.Linear(LETTER_WINDOW * LETTER_WIDTH, filters)

    def forward(self, words: Sequence[str]) -> Tensor:
        edge, gap = EDGE_LETTERS, "\0" * (LETTER_WINDOW // 2)
        words = [word if len(word) <= 2 * edge else word[:edge] + word[-edge:] for word in words]
        text = gap.join(["", *words, ""]).encode("utf-32-le", "surrogatepass")
        codes = (np.frombuffer(text, np.uint32) % LETTER_ROWS).astype(np.int64)
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        centres = ranges(offsets_of(lengths + len(gap))[:-1], lengths)
        device = self.embed.weight.device
        windows = torch.as_tensor(sliding_window_view(codes, LETTER_WINDOW)[centres], device=device)
        letters = self.embed.weight.index_select(0, windows.flatten())
        responses = self.filters(letters.view(len(centres), -1))
        starts = torch.as_tensor(offsets_of(lengths)[:-1], device=device)
        every = torch.arange(len(centres), device=device)
        return nn.functional.embedding_bag(every, responses, starts, mode="max")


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
        owners, size = self.owners.cpu().numpy().view(np.uint64), np.uint64(len(self.owners))
        first, second = hashes % size, hashes // size % size
        if self.training:
            for choice in (first, second):
                new = (owners[first] != hashes) & (owners[second] != hashes) & (owners[choice] == 0)
                owners[choice[new]] = hashes[new]
            self.owners.copy_(torch.from_numpy(owners.view(np.int64)))
        rows = np.where(owners[first] == hashes, first, second).astype(np.int64)
        known = torch.as_tensor(owners[rows] == hashes, device=self.owners.device)
        if self.training:
            known &= torch.rand(len(known), device=known.device) > 0.3
        found = self.embeddings.index_select(0, torch.as_tensor(rows, device=known.device))
        return found * (known[:, None] * 4.0)


class WordTypes(nn.Module):
    def __init__(self, width: int, filters: int, lexicon_rows: int, vector_width: int) -> None:
        super().__init__()
        self.letters = Letters(filters)
        self.shapes = nn.Embedding(SHAPE_ROWS, SHAPE_WIDTH)
        nn.init.normal_(self.shapes.weight, std=0.1)
        self.lexicon = Lexicon(lexicon_rows, 32)
        self.vectors = StaticVectors(vector_width) if vector_width else None
        self.dropout = Dropout(1.0)
        self.mix = nn.Linear(filters + SHAPE_WIDTH + 32 + vector_width, width)

    def forward(self, vocab: Vocab, orths: Hashes, lowers: Hashes, shapes: Hashes) -> Tensor:
        strings = vocab.strings
        words = [strings[orth] for orth in orths.tolist()]
        shape_rows = (shapes % np.uint64(SHAPE_ROWS)).astype(np.int64)
        parts = [
            self.letters(words) * 0.5,
            self.shapes(torch.as_tensor(shape_rows, device=self.mix.weight.device)),
            self.lexicon(lowers),
        ]
        if self.vectors is not None:
            parts.append(self.vectors(vocab, words))
        return self.mix(self.dropout(torch.cat(parts, dim=1)))
