"""The fast encoder: the paper's characters, shape and BiLSTM, with word types embedded once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from spacy.attrs import LOWER, ORTH, SHAPE
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vocab import Vocab
from thinc.api import Model, xp2torch
from thinc.types import Floats2d
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ..arrays import Bools, Ints
from ..errors import MmrnError
from ..networks import Dropout, NetworkShim, Tok2Vec, split_by_doc
from .context import Lanes, MentionMemory, PackedLstm, cut_windows, mention_groups
from .layout import Layout
from .spelling import Hashes, WordTypes
from .vectors import vector_width

# A longer text is read in overlapping passages, one at a time, which bounds the working memory.
PASSAGE, PASSAGE_MARGIN = 16_384, 64


@registry.architectures("spacy_mmrn.WordEncoder.v1")
def build_word_encoder(
    width: int = 128,
    hidden_width: int = 128,
    depth: int = 1,
    memory_width: int = 64,
    letter_filters: int = 96,
    lexicon_rows: int = 24_000,
) -> Tok2Vec:
    """A `tok2vec` layer. It uses the vocabulary's static vectors if training starts with some."""
    build = partial(
        WordEncoder, width, hidden_width, depth, memory_width, letter_filters, lexicon_rows
    )
    return Model(
        "mmrn_word_encoder",
        _forward,
        init=_initialize,
        shims=[NetworkShim(build)],
        dims={"nO": width},
        attrs={"dropout_rate": 0.0},
    )


class WordEncoder(nn.Module):
    def __init__(
        self,
        width: int,
        hidden_width: int,
        depth: int,
        memory_width: int,
        letter_filters: int,
        lexicon_rows: int,
        *,
        vector_width: int,
    ) -> None:
        super().__init__()
        self.width = width
        self.types = WordTypes(width, letter_filters, lexicon_rows, vector_width)
        self.opening = nn.Parameter(torch.randn(width) * 0.1)
        self.dropout = Dropout(1.0)
        self.dropout2 = Dropout(1.0)
        self.lstms = nn.ModuleList(PackedLstm(width, hidden_width) for _ in range(depth))
        self.memories = nn.ModuleList(
            MentionMemory(2 * hidden_width, memory_width)
            for _ in range(depth if memory_width else 0)
        )
        self.mixers = nn.ModuleList(
            nn.Linear(2 * hidden_width + memory_width, width) for _ in range(depth)
        )

    def forward(self, docs: Sequence[Doc]) -> Tensor:
        """A row for each token. Whitespace gets zeros, and a line break marks the next word."""
        layout = Layout.of(docs)
        hashes = np.concatenate([doc.to_array([ORTH, LOWER, SHAPE]) for doc in docs])[layout.tokens]
        bounds, openings = layout.bounds, layout.sentence_starts | layout.line_starts
        if self.training:
            bounds, openings = _vary_layout(layout)
        device = self.opening.device
        rows = torch.as_tensor(layout.tokens, device=device)
        out = torch.zeros(layout.n_tokens, self.width, device=device)
        if len(hashes) == 0:
            return out
        read = partial(self._read, docs[0].vocab)
        if np.diff(bounds).max() <= PASSAGE:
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
        _, firsts, type_of = np.unique(hashes[:, 0], return_index=True, return_inverse=True)
        words = self.types(vocab, *hashes[firsts].T)
        words = words.index_select(0, torch.as_tensor(type_of, device=device))
        words = words.addcmul(
            torch.as_tensor(openings, device=device)[:, None].float(), self.opening
        )
        lanes = Lanes.pack(bounds, device)
        groups = torch.as_tensor(mention_groups(bounds, hashes[:, 1]), device=device)
        for layer, (lstm, mixer) in enumerate(zip(self.lstms, self.mixers, strict=True)):
            dropped = self.dropout(words)
            states = self.dropout2(lstm(dropped, lanes))
            if self.memories:
                states = torch.cat([states, self.memories[layer](states, groups)], dim=1)
            words = nn.functional.gelu(mixer(states) + 1.0 * dropped)
        return words


def _vary_layout(layout: Layout) -> tuple[Ints, Bools]:
    """Train for text as it may come: with no sentence starts, or a sentence at a time."""
    lengths = np.diff(layout.bounds)
    chance = np.repeat(torch.rand(len(lengths)).numpy(), lengths)
    splits = np.flatnonzero(layout.sentence_starts & (chance < 0.15))
    bounds = np.union1d(layout.bounds, splits)
    openings = layout.line_starts | (layout.sentence_starts & (chance < 0.6))
    return bounds, openings


def _initialize(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    shim: Any = model.shims[0]
    network = shim.construct(vector_width=vector_width(X[0].vocab) if X else 0)
    if X and network.types.vectors is not None:
        network.types.vectors.remember(X[0].vocab)


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    shim: Any = model.shims[0]
    if shim.shapes is None:
        raise MmrnError("The word encoder has not been initialized. Call `nlp.initialize`.")
    network = shim.trained(model.attrs["dropout_rate"]) if is_train else shim.averaged
    with torch.set_grad_enabled(is_train):
        tokens = network(docs)

    def backprop(gradients: list[Floats2d]) -> list[Doc]:
        if tokens.requires_grad:
            tokens.backward(xp2torch(model.ops.xp.concatenate(gradients)))
        return []

    return split_by_doc(tokens, docs), backprop
