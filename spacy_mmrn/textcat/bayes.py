"""Naive Bayes over words and pairs of words. Its errors are unlike the network's, so both vote."""

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Floats, Ints, owners_of
from ..encoders.layout import Hashes
from ..networks import pool

CELLS, MOST_ROWS = 2**22, 2**19
SMOOTHING = 0.5
WEIGHT = 0.75  # beside the network's log-probabilities


class NaiveBayes(nn.Module):
    """Words are given as their hashes and their places, in texts with the `bounds`."""

    table: Tensor  # counts until `finish`, then log-likelihoods

    def __init__(self, n_labels: int) -> None:
        super().__init__()
        self.register_buffer("table", torch.zeros(min(CELLS // n_labels, MOST_ROWS), n_labels))

    def count(self, hashes: Hashes, bounds: Ints, labels: Ints) -> None:
        texts, rows = self._features(hashes, np.arange(len(hashes)), bounds)
        np.add.at(self.table.numpy(), (rows, labels[texts]), 1)

    def finish(self) -> None:
        is_seen = self.table.any(dim=1)
        counts = self.table[is_seen] + SMOOTHING
        scores = (counts / counts.sum(dim=0)).log()
        self.table[is_seen] = scores - scores.mean(dim=1, keepdim=True)

    def forward(self, hashes: Hashes, places: Ints, bounds: Ints) -> Floats:
        """Every text must have a word."""
        texts, rows = self._features(hashes, places, bounds)
        offsets = texts.searchsorted(np.arange(len(bounds)))
        sums = pool(self.table, offsets, "sum", rows)
        # Words are not independent, so evidence grows more slowly than their number.
        return WEIGHT * sums.numpy() / np.sqrt(offsets[1:] - offsets[:-1])[:, None]

    def salience(self, hashes: Hashes) -> Floats:
        """How far each word favours some classes over others. An unseen one may, so it gets 1."""
        spreads = np.ptp(self.table.numpy()[hashes % len(self.table)], axis=1)
        return np.where(spreads > 0, spreads, np.float32(1))

    def _features(self, hashes: Hashes, places: Ints, bounds: Ints) -> tuple[Ints, Ints]:
        """The text and the row of each word and each pair of neighbours: once a text, in order."""
        texts = owners_of(bounds)
        joined = ((places[1:] - places[:-1] == 1) & (texts[1:] == texts[:-1])).nonzero()[0]
        keys = np.concatenate([hashes, hashes[joined] * np.uint64(31) + hashes[joined + 1]])
        size = len(self.table)
        cells = np.sort(np.append(texts, texts[joined]) * size + (keys % size).astype(np.int64))
        return np.divmod(cells[np.diff(cells, prepend=-1) > 0], size)
