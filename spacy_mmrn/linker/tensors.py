"""Gathering and pooling rows of tensors by arrays of indices."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ..arrays import Ints, offsets_of, ranges
from ..networks import pool

CHUNK_ROWS = 1 << 13


class Bags(NamedTuple):
    """Rows of unequal length: bag i is `items[offsets[i]:offsets[i + 1]]`."""

    items: Ints
    offsets: Ints

    def take(self, rows: Ints, limit: int) -> Bags:
        starts = self.offsets[rows]
        return Bags.slices(self.items, starts, np.minimum(self.offsets[rows + 1], starts + limit))

    @staticmethod
    def slices(items: np.ndarray, starts: Ints, ends: Ints) -> Bags:
        return Bags(
            items[ranges(starts, ends - starts)].astype(np.int64), offsets_of(ends - starts)
        )

    def pool(self, table: Tensor, mode: str = "mean") -> Tensor:
        if not len(self.items):
            return table.new_zeros(len(self.offsets) - 1, table.shape[1])
        return pool(table, self.offsets, mode, self.items)


def add_at(scores: Tensor, rows: Ints, changes: Tensor) -> Tensor:
    return scores.index_add(0, torch.as_tensor(rows), changes)


def in_chunks(compute: Callable[[slice], Tensor], size: int) -> Tensor:
    """Compute `size` rows a slice at a time, so that a long text needs little working memory."""
    if size <= CHUNK_ROWS:
        return compute(slice(None))
    chunks = (slice(start, start + CHUNK_ROWS) for start in range(0, size, CHUNK_ROWS))
    if torch.is_grad_enabled() and size > 8 * CHUNK_ROWS:
        return torch.cat([checkpoint(compute, chunk, use_reentrant=False) for chunk in chunks])
    return torch.cat(list(map(compute, chunks)))
