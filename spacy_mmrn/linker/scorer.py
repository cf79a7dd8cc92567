"""The score of linking a mention to an entity (section 5.2 of the paper). NIL scores 0."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Ints, owners_of
from ..networks import Dropout, take_rows
from .candidates import Candidates
from .entities import MAX_WORDS, Entities
from .features import N_FEATURES, N_MENTION_FEATURES
from .tensors import Bags, in_chunks

WORD_ROWS = 8191
ENTITY_WIDTH = 32
# Embeddings start small, so that a new label says nothing, and are scaled so that they learn fast.
GAIN = 3.0


class Layers(NamedTuple):
    hidden: Tensor  # (candidates, width)
    entities: Tensor  # (distinct entities, ENTITY_WIDTH)
    entity_rows: Ints  # (candidates,)


class EntityEmbedding(nn.Module):
    """From the mean of an entity's types and that of its relations, each embedded by its name."""

    def __init__(self, vector_width: int, types: bool) -> None:
        super().__init__()
        self.with_types = types
        self.words = nn.Parameter(torch.randn(WORD_ROWS, ENTITY_WIDTH) * 0.02)
        self.pretrained = (
            nn.Linear(vector_width, ENTITY_WIDTH, bias=False) if vector_width else None
        )
        self.mix = nn.Linear(2 * ENTITY_WIDTH, ENTITY_WIDTH)
        self.dropout = Dropout()
        self._labels: tuple[Entities, Tensor] | None = None

    def forward(self, nodes: Ints, entities: Entities) -> Tensor:
        types, relations = entities.types(nodes), entities.relations(nodes)
        if self.training:  # embed only the labels that the batch needs
            used, rows = np.unique(
                np.concatenate([types.items, relations.items]), return_inverse=True
            )
            labels = self._embed_labels(used, entities)
            types = types._replace(items=rows[: len(types.items)])
            relations = relations._replace(items=rows[len(types.items) :])
        else:
            labels = self._all_labels(entities)
        parts = [types.pool(labels) * self.with_types, relations.pool(labels)]
        return self.mix(self.dropout(torch.cat(parts, dim=1)))

    def _embed_labels(self, labels: Ints, entities: Entities) -> Tensor:
        words = entities.label_words.take(labels, MAX_WORDS)
        vectors = words._replace(items=words.items % WORD_ROWS).pool(self.words)
        if self.pretrained is not None:
            types = labels[labels < len(entities.type_vectors)]  # they come first
            pretrained = self.pretrained(entities.type_vectors[types])
            vectors = vectors + nn.functional.pad(pretrained, (0, 0, 0, len(labels) - len(types)))
        return GAIN * vectors

    def _all_labels(self, entities: Entities) -> Tensor:
        cached = self._labels
        if cached is None or cached[0] is not entities:
            every = np.arange(len(entities.label_words.offsets) - 1)
            cached = self._labels = (entities, self._embed_labels(every, entities).detach())
        return cached[1]

    def forget(self) -> None:
        self._labels = None

    def __getstate__(self) -> dict:
        return super().__getstate__() | {"_labels": None}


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
        self.ends = nn.Linear(width, 4 * ENTITY_WIDTH)
        self.document = nn.Linear(width, 2 * ENTITY_WIDTH)
        self.mention = nn.Linear(N_MENTION_FEATURES + ENTITY_WIDTH, hidden_width)
        self.candidate = nn.Linear(N_FEATURES + 2 * ENTITY_WIDTH, hidden_width, bias=False)
        self.second = nn.Linear(hidden_width, self.output_width)
        self.output = nn.Linear(self.output_width, 1)
        self.dropout, self.hidden_dropout = Dropout(), Dropout(0.2)
        nn.init.constant_(self.output.bias, -1.0)

    def forward(self, tokens: Tensor, candidates: Candidates, entities: Entities) -> Tensor:
        return self.output(self.layers(tokens, candidates, entities).hidden)[:, 0]

    def layers(self, tokens: Tensor, candidates: Candidates, entities: Entities) -> Layers:
        nodes, entity_rows = np.unique(candidates.nodes, return_inverse=True)
        embedded = self.embedding(nodes, entities)
        context, expected = self._read_context(tokens, candidates).chunk(2, dim=1)
        statistics = torch.from_numpy(candidates.mention_features)
        mentions = self.mention(torch.cat([statistics, context], dim=1))

        def compute(rows: slice) -> Tensor:
            features = torch.from_numpy(candidates.features[rows])
            entity, owners = take_rows(embedded, entity_rows[rows]), candidates.mentions[rows]
            inputs = torch.cat([features, entity, entity * take_rows(expected, owners)], dim=1)
            first = torch.addmm(take_rows(mentions, owners), inputs, self.candidate.weight.T)
            return self.second(self.hidden_dropout(first.relu_())).relu_()

        return Layers(in_chunks(compute, len(candidates)), embedded, entity_rows)

    def _read_context(self, tokens: Tensor, candidates: Candidates) -> Tensor:
        """For each mention: a summary of its context, then what kind of entity that expects."""
        if not self.with_context:
            return tokens.new_zeros(len(candidates.spans), 2 * ENTITY_WIDTH)
        tokens, bounds = self.dropout(tokens), candidates.bounds
        starts, ends = candidates.spans.T
        halves = self.ends(tokens).view(2 * len(tokens), 2 * ENTITY_WIDTH)
        documents = self.document(Bags(np.arange(len(tokens)), bounds).pool(tokens))
        context = take_rows(halves, 2 * starts) + take_rows(halves, 2 * ends - 1)
        context = context + take_rows(documents, owners_of(bounds)[starts])
        if self.training:  # some mentions go without, or the encoder would learn names by heart
            context = context * (
                torch.rand_like(context[:, :1]) >= min(2 * self.dropout.rate**2, 0.8)
            )
        return context
