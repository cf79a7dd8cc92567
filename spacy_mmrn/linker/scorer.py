"""The score of linking a mention to an entity (section 5.2 of the paper). NIL scores 0."""

import os
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from ..arrays import owners_of
from ..networks import Dropout
from .candidates import Candidates
from .entities import Bags, Entities
from .features import N_FEATURES, N_MENTION_FEATURES

X = lambda k, d: type(d)(os.environ.get(k, d))
WORD_ROWS = 8191
ENTITY_WIDTH = 32


class Layers(NamedTuple):
    """A row for each candidate."""

    hidden: Tensor
    entities: Tensor


class EntityEmbedding(nn.Module):
    """The means of an entity's types, of its relations and of its name's and description's words."""

    def __init__(self, vector_width: int, types: bool) -> None:
        super().__init__()
        self.with_types = types
        self.words = nn.Parameter(torch.randn(WORD_ROWS, ENTITY_WIDTH) * 0.02)
        self.pretrained = (
            nn.Linear(vector_width, ENTITY_WIDTH, bias=False) if vector_width else None
        )
        self.mix = nn.Linear(3 * ENTITY_WIDTH, ENTITY_WIDTH)
        self.dropout = Dropout(X("LED", 1.0))
        self._labels: tuple[Entities, Tensor] | None = None

    def forward(self, nodes: np.ndarray, entities: Entities) -> Tensor:
        types, relations, words = (
            entities.types(nodes),
            entities.relations(nodes),
            entities.words(nodes),
        )
        if self.training:  # embed only the labels that the batch needs
            used, rows = np.unique(
                np.concatenate([types.items, relations.items]), return_inverse=True
            )
            labels = self._embed_labels(used, entities)
            types = Bags(rows[: len(types.items)], types.offsets)
            relations = Bags(rows[len(types.items) :], relations.offsets)
        else:
            labels = self._all_labels(entities)
        parts = [
            _mean(labels, types) * self.with_types,
            _mean(labels, relations),
            X("LPW", 3.0) * _mean(self.words, Bags(words.items % WORD_ROWS, words.offsets)),
        ]
        return self.mix(self.dropout(torch.cat(parts, dim=1)))

    def _embed_labels(self, labels: np.ndarray, entities: Entities) -> Tensor:
        words = entities.label_words.take(labels)
        vectors = 3 * _mean(self.words, Bags(words.items % WORD_ROWS, words.offsets))
        if self.pretrained is None:
            return vectors
        types = labels[labels < len(entities.type_vectors)]  # they come first
        pretrained = 3 * self.pretrained(entities.type_vectors[types].to(vectors.device))
        return vectors + nn.functional.pad(pretrained, (0, 0, 0, len(labels) - len(types)))

    def _all_labels(self, entities: Entities) -> Tensor:
        cached = self._labels
        if cached is None or cached[0] is not entities:
            every = np.arange(len(entities.label_words.offsets) - 1)
            cached = self._labels = (entities, self._embed_labels(every, entities).detach())
        return cached[1]

    def forget(self) -> None:
        self._labels = None


def _mean(table: Tensor, bags: Bags) -> Tensor:
    if not len(bags.items):
        return table.new_zeros(len(bags.offsets) - 1, table.shape[1])
    items, offsets = (torch.as_tensor(array, device=table.device) for array in bags)
    return embedding_bag(items, table, offsets, include_last_offset=True)


def pick(rows: Tensor, indices: np.ndarray) -> Tensor:
    return rows.index_select(0, torch.as_tensor(indices, device=rows.device))


class LinkScorer(nn.Module):
    """A feed-forward network over statistics, the context at a mention's ends, and the entity.

    `context` and `types` switch off the inputs that the paper ablates.
    """

    def __init__(
        self,
        width: int,
        vector_width: int = 0,
        hidden_width: int = 96,
        *,
        context: bool = True,
        types: bool = True,
    ) -> None:
        super().__init__()
        self.with_context, self.output_width = context, hidden_width // 2
        self.embedding = EntityEmbedding(vector_width, types)
        self.ends = nn.Linear(width, 2 * ENTITY_WIDTH + 2 * ENTITY_WIDTH)
        self.document = nn.Linear(width, ENTITY_WIDTH)
        self.mention = nn.Linear(N_MENTION_FEATURES + ENTITY_WIDTH, hidden_width)
        self.candidate = nn.Linear(N_FEATURES + 2 * ENTITY_WIDTH, hidden_width, bias=False)
        self.second = nn.Linear(hidden_width, self.output_width)
        self.output = nn.Linear(self.output_width, 1)
        self.dropout, self.hidden_dropout = Dropout(X("LTD", 1.0)), Dropout(X("LHD", 0.3))
        nn.init.constant_(self.output.bias, -1.0)

    def forward(self, tokens: Tensor, candidates: Candidates, entities: Entities) -> Tensor:
        return self.output(self.hidden(tokens, candidates, entities))[:, 0]

    def hidden(self, tokens: Tensor, candidates: Candidates, entities: Entities) -> Tensor:
        return self.layers(tokens, candidates, entities).hidden

    def layers(self, tokens: Tensor, candidates: Candidates, entities: Entities) -> Layers:
        device = tokens.device
        nodes, rows = np.unique(candidates.nodes, return_inverse=True)
        embedded = pick(self.embedding(nodes, entities), rows)
        context, expected = self._read_context(tokens, candidates)
        statistics = torch.as_tensor(candidates.mention_features, device=device)
        mentions = self.mention(torch.cat([statistics, context], dim=1))
        features = torch.as_tensor(candidates.features, device=device)
        fit = embedded * pick(expected, candidates.mentions)
        inputs = torch.cat([features, embedded, fit], dim=1)
        first = torch.addmm(pick(mentions, candidates.mentions), inputs, self.candidate.weight.T)
        return Layers(self.second(self.hidden_dropout(first.relu_())).relu_(), embedded)

    def _read_context(self, tokens: Tensor, candidates: Candidates) -> tuple[Tensor, Tensor]:
        """For each mention: a summary of its context, and what kind of entity that expects."""
        if not self.with_context:
            blank = tokens.new_zeros(len(candidates.spans), ENTITY_WIDTH)
            return blank, blank
        tokens, bounds = self.dropout(tokens), candidates.bounds
        starts, ends = candidates.spans.T
        halves = self.ends(tokens).view(2 * len(tokens), -1)
        context, expected = (pick(halves, 2 * starts) + pick(halves, 2 * ends - 1)).chunk(2, dim=1)
        documents = self.document(_mean(tokens, Bags(np.arange(len(tokens)), bounds)))
        return context, expected + pick(documents, owners_of(bounds)[starts])

    def forget(self) -> None:
        """Drop what was computed from the weights, which have changed."""
        self.embedding.forget()
