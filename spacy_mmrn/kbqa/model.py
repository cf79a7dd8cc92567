"""The scorer: a reader of masked questions, a scorer of steps, and the paper's two-layer ranker.

A query's score is the sum of its steps' log-probabilities, by which the beam prunes, and of the
ranker's verdict on the whole. Relations and types are embedded from their names, so those that
training never saw still get a sensible score.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.util import registry
from thinc.api import Model
from torch import Tensor, nn

from ..arrays import offsets_of
from ..encoders.context import PackedLstm
from ..linker.scorer import LinkScorer
from ..networks import Dropout, Tok2Vec, task_model
from .choice import SymbolTable
from .features import (
    DEGREE,
    LEAVES_NOTHING,
    MASK,
    MOVE_FEATURES,
    NAME_MATCHES,
    PADDING,
    ROLES,
    SORTS,
    STATE_FEATURES,
    Readings,
)
from .lexicon import SPELLING_WIDTH
from .schema import Schema

WORD_GAIN = 3.0  # fixed vectors have unit length, which is small beside the other inputs
ALIGNMENT_GAIN = 4.0  # what a move starts out earning for explaining the word attended to
WORD_DROPOUT = 0.3  # of `training.dropout`
NAME_BIAS, EMPTY_BIAS = 0.5, -1.5
TOKEN_FEATURES = 2  # is a number or a date; how likely it is to be in the topic's mention
QUERY_FEATURES = STATE_FEATURES + 2 * MOVE_FEATURES + 4


@registry.architectures("spacy_mmrn.QueryScorer.v1")
def build_query_scorer(
    tok2vec: Tok2Vec, hidden_width: int, degree_features: bool, contextual: bool = False
) -> Model:
    """`tok2vec` serves to find topics and, if `contextual`, to read the rest of a question too."""
    settings = {"degree_features": degree_features, "contextual": contextual}
    build = partial(QueryScorer, hidden_width=hidden_width, **settings)
    model = task_model("mmrn_query_scorer", tok2vec, build, on_host=True)
    model.attrs["degree_features"] = degree_features
    return model


class Encoded(NamedTuple):
    """A batch's readings."""

    words: Tensor  # (readings, length, width)
    padding: Tensor  # (readings, length): added to attention scores
    summaries: Tensor  # (readings, width)
    importance: Tensor  # (readings, length): how much each word needs explaining


class Trail(NamedTuple):
    """What each state passes on to those that it leads to."""

    hidden: Tensor
    context: Tensor  # the words that it attends to
    attended: Tensor  # (states, length): attention summed along the path
    path: Tensor  # the sum of its steps' embeddings


class Thoughts(NamedTuple):
    """What the scorer holds for each state."""

    trail: Trail
    types: Tensor  # the embedding of its nodes' types
    output: Tensor


class QueryScorer(nn.Module):
    visible: Tensor

    def __init__(
        self,
        *,
        width: int,
        hidden_width: int,
        degree_features: bool,
        contextual: bool,
        vector_width: int,
    ) -> None:
        super().__init__()
        size = hidden_width
        self.linker = LinkScorer(width, vector_width)
        self.no_topic = nn.Parameter(torch.zeros(1))
        self.dropout, self.word_dropout = Dropout(), Dropout(WORD_DROPOUT)

        self.word = nn.Linear(vector_width + SPELLING_WIDTH, size, bias=False)
        nn.init.normal_(self.word.weight, std=0.1)
        self.token = nn.Linear(TOKEN_FEATURES, size)
        self.context = nn.Linear(width, size, bias=False) if contextual else None
        self.mask = nn.Parameter(torch.randn(1, size) * 0.3)
        self.lstm = PackedLstm(size, size // 2)
        self.importance = nn.Linear(size, 1)

        self.sorts = nn.Parameter(torch.randn(SORTS, 2, size) * 0.2 + torch.tensor([[0.0], [1.0]]))
        self._symbols: tuple[Schema, SymbolTable] | None = None

        visible = torch.ones(STATE_FEATURES)
        visible[DEGREE] = float(degree_features)
        self.register_buffer("visible", visible)
        self.state = nn.Linear(STATE_FEATURES, size)
        self.cell = nn.GRUCell(3 * size, size)
        self.focus = nn.Linear(size, size + 2)
        self.output = nn.Linear(3 * size, size)
        self.choice = nn.Linear(size, len(ROLES) * size + SORTS + MOVE_FEATURES + 1)

        # Until training says otherwise, prefer the moves whose names are like the question's words
        # and those that leave some nodes.
        of_features = slice(len(ROLES) * size + SORTS, -1)
        self.choice.weight.data[of_features] = self.choice.bias.data[of_features] = 0
        self.choice.bias.data[of_features][:NAME_MATCHES] = NAME_BIAS
        self.choice.bias.data[of_features][LEAVES_NOTHING] = EMPTY_BIAS

        self.summary = nn.Linear(size, 2 * size)
        self.ranker = nn.Sequential(
            nn.Linear(4 * size + QUERY_FEATURES, size), nn.GELU(), nn.Linear(size, 1)
        )

    def forget(self) -> None:
        self._symbols = None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_symbols": None}

    def embed_symbols(self, schema: Schema) -> SymbolTable:
        """A vector for each symbol of the schema. Prediction computes them once."""
        cached = self._symbols
        if cached is not None and cached[0] is schema and not self.training:
            return cached[1]
        words = self.word(torch.from_numpy(schema.word_vectors)) * WORD_GAIN
        symbols = SymbolTable(words, schema.mixture)
        if not self.training:
            self._symbols = schema, symbols
        return symbols

    def embed_tokens(self, vectors: np.ndarray, features: Tensor, states: Tensor) -> Tensor:
        """From fixed word vectors, as the schema's words are. The last row is the mask's."""
        words = self.word(self.dropout(torch.from_numpy(vectors))) * WORD_GAIN
        words = words + self.token(features)
        if self.context is not None:
            words = words + self.context(self.dropout(states))
        if self.training:
            words = words * self.word_dropout(words.new_ones(len(words), 1))
        return torch.cat([words, self.mask])

    def read(self, tokens: Tensor, readings: Readings) -> Encoded:
        present = readings.rows != PADDING
        rows = np.where(readings.rows == MASK, len(tokens) - 1, readings.rows)[present]
        words = tokens.index_select(0, torch.from_numpy(rows))
        bounds = offsets_of(present.sum(axis=1))
        words = self.dropout(self.lstm(words, bounds) * 2 + words)
        cells = torch.from_numpy(np.flatnonzero(present))
        words = words.new_zeros(present.size, words.shape[1]).index_copy(0, cells, words)
        words = words.view(*present.shape, -1)
        padding = torch.from_numpy(np.where(present, np.float32(0), np.float32(-1e4)))
        importance = (self.importance(words)[..., 0] + padding).sigmoid()
        return Encoded(words, padding, (words + padding[..., None]).amax(dim=1), importance)

    def first_trail(self, encoded: Encoded, readings: Tensor) -> Trail:
        summaries = encoded.summaries.index_select(0, readings)
        zeros = torch.zeros_like(summaries)
        attended = zeros.new_zeros(len(readings), encoded.padding.shape[1])
        return Trail(summaries.tanh(), zeros, attended, zeros)

    def think(
        self,
        encoded: Encoded,
        readings: Tensor,
        before: Trail,
        sorts: Tensor,
        symbols: Tensor,
        features: Tensor,
        explained: Tensor,
    ) -> tuple[Thoughts, Tensor, Tensor]:
        """Take in each state's last move. Returns what `choice` needs to score the next.

        `symbols` holds, for each state, the move's relation and argument and the nodes' two types.
        """
        relation, argument, first_type, second_type = symbols.unbind(dim=1)
        offset, gate = self.sorts.index_select(0, sorts).unbind(dim=1)
        step, types = (
            offset.addcmul(gate, relation) + argument,
            first_type.add(second_type, alpha=0.5),
        )
        nodes = self.state(features * self.visible) + types
        hidden = self.cell(torch.cat([step, nodes, before.context], dim=1), before.hidden)

        words, size = encoded.words.index_select(0, readings), hidden.shape[1]
        query, wary, wise = self.focus(hidden).split([size, 1, 1], dim=1)
        bias = encoded.padding.index_select(0, readings)
        bias = bias.addcmul(wary - 1, before.attended).addcmul(wise - 1, explained)
        attention = torch.baddbmm(bias[:, None], query[:, None], words.mT, alpha=0.3).softmax(dim=2)
        context, attention = torch.bmm(attention, words)[:, 0], attention[:, 0]

        output = self.output(torch.cat([hidden, context, nodes], dim=1)).tanh() + context * 0.5
        roles, weights, gain = self.choice(output).split(
            [len(ROLES) * size, SORTS + MOVE_FEATURES, 1], dim=1
        )
        weights = torch.cat([weights * 2, (gain + ALIGNMENT_GAIN) * attention], dim=1)
        after = Trail(hidden, context, before.attended + attention, before.path + step)
        return Thoughts(after, types, output), roles.reshape(-1, len(ROLES), size) * 0.5, weights

    def rank(
        self,
        encoded: Encoded,
        readings: Tensor,
        path: Tensor,
        types: Tensor,
        output: Tensor,
        features: Tensor,
        explained: Tensor,
    ) -> Tensor:
        """Judge complete queries, among other things by the words that they leave unexplained."""
        missed = encoded.importance.index_select(0, readings) * (1 - explained)
        unexplained = torch.bmm(missed[:, None], encoded.words.index_select(0, readings))[:, 0]
        for_path, for_types = self.summary(encoded.summaries).index_select(0, readings).chunk(2, 1)
        vectors = [for_path * path, for_types * types, output, unexplained * 0.3]
        of_state, others = features.split([STATE_FEATURES, features.shape[1] - STATE_FEATURES], 1)
        scalars = [of_state * self.visible, others, missed.sum(dim=1, keepdim=True)]
        inputs = torch.cat([self.dropout(torch.cat(vectors, dim=1)), *scalars], dim=1)
        return self.ranker(inputs)[:, 0]
