"""Candidate links with their features: the actions of the search."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..arrays import Floats, Ints, offsets_of
from ..kb.literals import Kind
from ..kb.lookup import list_surfaces
from ..kb.names import index_names
from ..kb.store import KnowledgeBase
from .entities import Entities
from .features import (
    ATTRIBUTES,
    FEATURES,
    MENTION_FEATURES,
    Facts,
    describe_candidates,
    describe_mentions,
)
from .matching import Generator, NameMatcher, Sources
from .usage import Recollection
from .words import Words


@dataclass(frozen=True)
class Candidates:
    """A batch's mentions, in order of (start, end), and their candidates, mention by mention."""

    bounds: Ints  # (docs + 1,) tokens are counted through the batch
    spans: Ints  # (mentions, 2)
    keys: np.ndarray  # (mentions,) equal for mentions that fold alike
    mention_features: Floats
    mentions: Ints  # (candidates,)
    nodes: Ints
    features: Floats

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def starts(self) -> Ints:
        return self.spans[self.mentions, 0]

    @cached_property
    def ends(self) -> Ints:
        return self.spans[self.mentions, 1]

    @cached_property
    def docs(self) -> Ints:
        return np.searchsorted(self.bounds, self.starts, "right") - 1

    def feature(self, name: str) -> Floats:
        return self.features[:, FEATURES.index(name)]

    def mention_feature(self, name: str) -> Floats:
        """Of each candidate's mention."""
        return self.mention_features[self.mentions, MENTION_FEATURES.index(name)]

    def take(self, rows: Ints) -> Candidates:
        """These candidates, and only their mentions."""
        kept, mentions = np.unique(self.mentions[rows], return_inverse=True)
        return Candidates(
            self.bounds,
            self.spans[kept],
            self.keys[kept],
            self.mention_features[kept],
            mentions,
            self.nodes[rows],
            self.features[rows],
        )

    @staticmethod
    def concat(parts: Sequence[Candidates]) -> Candidates:
        bounds = offsets_of(np.concatenate([np.diff(part.bounds) for part in parts]))
        tokens = offsets_of([part.bounds[-1] for part in parts])
        mentions = offsets_of([len(part.spans) for part in parts])
        return Candidates(
            bounds,
            np.concatenate(
                [part.spans + first for part, first in zip(parts, tokens, strict=False)]
            ),
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.mention_features for part in parts]),
            np.concatenate(
                [part.mentions + first for part, first in zip(parts, mentions, strict=False)]
            ),
            np.concatenate([part.nodes for part in parts]),
            np.concatenate([part.features for part in parts]),
        )


def common_attributes(kb: KnowledgeBase) -> list[str]:
    """The numeric relations that most entities have."""
    counts = kb.relation_kinds[:, Kind.NUMBER]
    relations = np.argsort(-counts, kind="stable")[:ATTRIBUTES].tolist()
    return [kb.relation_ids[r] for r in relations if 20 * counts[r] > kb.n_entities]


class CandidateFinder:
    """Finds and describes candidates in one knowledge base.

    Without `degrees`, nothing depends on how many triples an entity has. With `values`, text
    literals are candidates too. `attributes` name the numeric relations that become features.
    """

    def __init__(
        self,
        kb: KnowledgeBase,
        generator: Generator | None = None,
        *,
        degrees: bool = True,
        values: bool = True,
        attributes: Sequence[str] = (),
        memory: Recollection | None = None,
    ) -> None:
        self.kb, self.generator, self.values = kb, generator or NameMatcher(), values
        self.memory = memory or Recollection.empty()
        lookup, self.names = kb.lookup, kb.lookup.names
        if not degrees and kb.n_triples:  # the stored index puts well-connected entities first
            surfaces = list_surfaces(kb.arrays)
            self.names = index_names(surfaces, lookup.popularity[surfaces.nodes])
        relations = (kb.relation(id) for id in attributes)
        self.facts = Facts(
            *(kb.offsets, kb.relations, kb.targets, kb.values, kb.type_offsets),
            *(kb.names.offsets, kb.names.data, lookup.popularity, lookup.out_degrees),
            *(lookup.profile_offsets, lookup.profile),
            np.array(
                [-1 if relation is None else 2 * relation for relation in relations], np.int64
            ),
            degrees,
        )
        self._entities: Entities | None = None

    def entities(self, vocab: Vocab) -> Entities:
        """What the scorer embeds entities from."""
        if self._entities is None or self._entities.vocab is not vocab:
            self._entities = Entities(self.kb, vocab, self.facts.degrees)
        return self._entities

    def propose(self, words: Words, memory: Recollection) -> np.ndarray:
        proposals = self.generator(words, Sources(self.kb, self.names, memory))
        if not self.values and len(self.kb) > self.kb.n_entities:
            proposals = proposals.compress(proposals["node"] < self.kb.n_entities)
        if len(memory.hidden):
            proposals = proposals.compress(~np.isin(proposals["node"], memory.hidden))
        return proposals

    def __call__(self, docs: Sequence[Doc], memory: Recollection | None = None) -> Candidates:
        memory, names = memory or self.memory, self.names
        words = Words.of(docs, names)
        proposals = self.propose(words, memory)
        opens, spans = group_by_span(proposals)
        nodes = proposals["node"].astype(np.int64)
        batch = (
            words.tokens,
            words.bounds,
            proposals,
            np.append(np.flatnonzero(opens), len(opens)),
        )
        described, keys = describe_mentions(
            *batch, names.keys, names.key_directory, memory.usage, memory.directory
        )
        features = describe_candidates(*batch, described, memory.links_of(nodes), self.facts)
        return Candidates(words.bounds, spans, keys, described, opens.cumsum() - 1, nodes, features)


def group_by_span(proposals: np.ndarray) -> tuple[np.ndarray, Ints]:
    """Which proposals are their mention's first, and each mention's (start, end)."""
    starts, ends = proposals["start"], proposals["end"]
    opens = np.ones(len(proposals), bool)
    opens[1:] = (starts[1:] != starts[:-1]) | (ends[1:] != ends[:-1])
    return opens, np.stack([starts[opens], ends[opens]], axis=1, dtype=np.int64)
