"""The fast encoder: the paper's characters, shape and BiLSTM, with word types embedded once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vocab import Vocab
from thinc.api import Model, xp2torch
from thinc.types import Floats2d
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ..arrays import Bools, Ints, number_distinct
from ..errors import MmrnError
from ..networks import NetworkShim, Tok2Vec, one_thread, split_by_doc, take_rows
from .context import ContextLayer, mention_groups
from .layout import Batch, Hashes, Layout, word_hashes
from .spelling import WordTypes
from .vectors import vector_width
from .windows import cut_windows

WORD_ENCODER = "mmrn_word_encoder"
# A longer text is read in overlapping passages, one at a time, which bounds the working memory.
PASSAGE, PASSAGE_MARGIN = 16_384, 64
# In training: the shares of texts that are split into sentences and that keep their sentence
# starts, and the share of batches that are read as one text.
SPLIT, SENTENCE_STARTS_SHOWN, JOINED = 0.15, 0.6, 0.1


@registry.architectures("spacy_mmrn.WordEncoder.v1")
def build_word_encoder(
    width: int = 128,
    hidden_width: int = 96,
    depth: int = 1,
    memory_width: int = 48,
    letter_filters: int = 96,
    lexicon_rows: int = 24_000,
    word_dropout: float = 0.0,
) -> Tok2Vec:
    """A `tok2vec` layer. It uses the vocabulary's static vectors if training starts with some."""
    types = partial(WordTypes, width, letter_filters, lexicon_rows, word_dropout=word_dropout)
    return Model(
        WORD_ENCODER,
        _forward,
        init=_initialize,
        shims=[NetworkShim(partial(WordEncoder, types, width, hidden_width, depth, memory_width))],
        dims={"nO": width},
        attrs={"dropout_rate": 0.0},
    )


class WordEncoder(nn.Module):
    def __init__(
        self,
        make_types: Callable[[int], WordTypes],
        width: int,
        hidden_width: int,
        depth: int,
        memory_width: int,
        *,
        vector_width: int,
    ) -> None:
        super().__init__()
        self.width, self.remembers = width, memory_width > 0
        self.types = make_types(vector_width)
        self.opening = nn.Parameter(torch.randn(width) * 0.1)
        self.layers = nn.ModuleList(
            ContextLayer(width, hidden_width, memory_width) for _ in range(depth)
        )

    def forward(self, docs: Sequence[Doc]) -> Tensor:
        """A row for each token. Whitespace gets zeros, and a line break marks the next word."""
        layout = Layout.of(docs := Batch.of(docs))
        hashes = word_hashes(docs)[layout.tokens]
        bounds, openings = layout.bounds, layout.sentence_starts | layout.line_starts
        if self.training:
            bounds, openings = _vary_layout(layout, may_join=self.remembers)
        read, device = partial(self._read, docs[0].vocab), self.opening.device
        is_short = 0 < (bounds[1:] - bounds[:-1]).max(initial=0) <= PASSAGE
        if is_short and len(hashes) == layout.n_tokens:
            return read(hashes, openings, bounds)
        rows = torch.as_tensor(layout.tokens, device=device)
        out = torch.zeros(layout.n_tokens, self.width, device=device)
        if is_short:
            return out.index_copy_(0, rows, read(hashes, openings, bounds))
        if self.training:
            read = partial(checkpoint, read, use_reentrant=False)
        for start, end, first, last in zip(
            *cut_windows(bounds, PASSAGE, PASSAGE_MARGIN), strict=True
        ):
            words = read(hashes[start:end], openings[start:end], np.array([0, end - start]))
            out.index_copy_(0, rows[first:last], words[first - start : last - start])
        return out

    def _read(self, vocab: Vocab, hashes: Hashes, openings: Bools, bounds: Ints) -> Tensor:
        device = self.opening.device
        types, type_of = self.types.distinct(vocab, hashes)
        firsts, row_of = number_distinct((2 * type_of + openings).view(np.uint64))
        marks = torch.as_tensor(openings[firsts, None].astype(np.float32), device=device)
        rows = take_rows(types, type_of[firsts]).addcmul_(marks, self.opening)
        groups = torch.as_tensor(mention_groups(bounds, hashes[:, 1]), device=device)
        for depth, layer in enumerate(self.layers):
            rows = layer(rows, bounds, None if depth else row_of, groups)
        return rows if self.layers else take_rows(rows, row_of)


def _vary_layout(layout: Layout, may_join: bool) -> tuple[Ints, Bools]:
    """Train for text as it may come: a sentence at a time, with no sentence starts, or longer."""
    lengths = np.diff(layout.bounds)
    chance = torch.rand(len(lengths)).numpy().repeat(lengths)
    openings = layout.line_starts | (layout.sentence_starts & (chance < SENTENCE_STARTS_SHOWN))
    if may_join and torch.rand(1).item() < JOINED:
        openings[layout.bounds[:-1][lengths > 0][1::2]] = False
        return layout.bounds[[0, -1]], openings
    splits = np.flatnonzero(layout.sentence_starts & (chance < SPLIT))
    return np.union1d(layout.bounds, splits), openings


def _initialize(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    shim: Any = model.shims[0]
    network = shim.construct(vector_width=vector_width(X[0].vocab) if X else 0)
    if X and network.types.vectors is not None:
        network.types.vectors.remember(X[0].vocab)


@one_thread()
def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    shim: Any = model.shims[0]
    if shim.shapes is None:
        raise MmrnError("The word encoder has not been initialized. Call `nlp.initialize`.")
    network = shim.trained(model.attrs["dropout_rate"]) if is_train else shim.averaged
    with torch.set_grad_enabled(is_train):
        tokens = network(docs)

    @one_thread()
    def backprop(gradients: list[Floats2d]) -> list[Doc]:
        if tokens.requires_grad:
            tokens.backward(xp2torch(model.ops.xp.concatenate(gradients)))
        return []

    return split_by_doc(tokens, docs), backprop
