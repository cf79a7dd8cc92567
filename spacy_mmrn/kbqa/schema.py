"""What question answering derives, once, from a knowledge base's relations and types."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from spacy.vocab import Vocab

from ..arrays import offsets_of
from ..kb import rdf
from ..kb.execution import Graph
from ..kb.literals import Kind
from ..kb.query import Term
from ..kb.steps import Op
from ..kb.store import KnowledgeBase
from ..kb.strings import fold
from .lexicon import Lexicon, split_name
from .moves import HOLDERS, Menu, survey
from .records import blank_moves

WORD_CACHE_BYTES = 64 << 20
PLACE_WEIGHT = 0.5  # of "people.person" in "people.person.spouse"
LONGEST_NAME = 8  # words of each part of a symbol's name
# A relation is a category (gender, status) if a few values cover most of its triples. A question
# can imply such a value without naming it: "brother" means male.
CATEGORY_COVERAGE, VALUE_SHARE, VALUE_TRIPLES = 0.9, 0.02, 3
USUAL_SHARE, USUAL_SAMPLE = 0.6, 32


class Threshold(NamedTuple):
    """A bound that questions imply by a word such as "major"; see `thresholds`."""

    relation: str
    op: str
    value: float


class Words(NamedTuple):
    """The words `ids[offsets[2s]:offsets[2s + 1]]` name symbol s, and the next run places it."""

    offsets: np.ndarray
    ids: np.ndarray


class Schema:
    """Symbols are what the scorer embeds: none (0), the relations, the types, category values."""

    def __init__(self, kb: KnowledgeBase, vocab: Vocab, thresholds: Sequence[Threshold]) -> None:
        self.kb, self.graph, self.lexicon = kb, Graph.of(kb), Lexicon(vocab)
        self.thresholds = thresholds
        relations, values = _category_values(kb)
        nodes, symbols = np.unique(values, return_inverse=True)
        first_type = 1 + len(kb.relation_ids)
        self.words, self.word_vectors = self._read_names(nodes)
        self.mixture = _mixture(self.words, len(self.word_vectors))
        triples = np.log1p(kb.relation_kinds.sum(axis=1))
        self.frequencies = np.append(0, triples - triples.max(initial=0)) / 4  # by symbol
        symbols += first_type + len(kb.type_ids)
        categories = blank_moves(
            len(values), op=Op.HAS, relation=relations, argument=values, symbol=symbols
        )
        standing = np.concatenate([categories, *self._threshold_moves()])
        standing = standing[np.argsort(standing["relation"], kind="stable")]
        self.menu = Menu(
            offsets_of(np.bincount(standing["relation"], minlength=len(self.graph.scales))),
            standing,
            *_usual_relations(self.graph),
            kb.names.offsets,
            kb.names.data,
            first_type,
        )
        row_bytes = len(self.word_vectors) + 4 * self.lexicon.width + 512
        self.look_up = lru_cache(WORD_CACHE_BYTES // row_bytes)(self._look_up)
        self.relation_term = cache(self._relation_term)

    def _relation_term(self, relation: int) -> Term:
        kb = self.kb
        iri = str(rdf.relation_term(kb, relation))
        return Term(kb.relation_ids[relation], kb.relation_names[relation], iri)

    def _look_up(self, word: str) -> tuple[np.ndarray, np.ndarray]:
        """A question word's vector, and its similarity to each word of the schema."""
        vector = self.lexicon([fold(word) or word])[0]
        return vector, self.lexicon.similarities(vector, self.word_vectors)

    def _read_names(self, values: np.ndarray) -> tuple[Words, np.ndarray]:
        kb, numbers = self.kb, {"none": 0}
        parts: list[list[str]] = [[], []]
        for name in (*kb.relation_names, *kb.type_names):
            parts += split_name(name)
        for node in values.tolist():
            parts += fold(kb.names[node]).split(), []
        parts = [part[:LONGEST_NAME] for part in parts]
        ids = [numbers.setdefault(word, len(numbers)) for part in parts for word in part]
        words = Words(offsets_of([len(part) for part in parts]), np.array(ids, np.int64))
        return words, self.lexicon(list(numbers))

    def _threshold_moves(self) -> list[np.ndarray]:
        return [
            blank_moves(1, op=Op[op], relation=2 * relation, low=value, high=value)
            for id, op, value in self.thresholds
            if (relation := self.kb.relation(id)) is not None and self.graph.scales[2 * relation]
        ]


def _mixture(words: Words, n_words: int) -> csr_array:
    """Each word's weight in each symbol: a mean over its name, and a lesser one over its place."""
    lengths = np.diff(words.offsets)
    shares = np.resize([1.0, PLACE_WEIGHT], len(lengths)) / np.maximum(lengths, 1)
    weights = shares.repeat(lengths).astype(np.float32)
    return csr_array((weights, words.ids, words.offsets[::2]), (len(lengths) // 2, n_words))


def _category_values(kb: KnowledgeBase) -> tuple[np.ndarray, np.ndarray]:
    """The forward relations and the objects of every category's common values."""
    opens_run = np.ones(len(kb.relations) + 1, bool)
    opens_run[1:-1] = kb.relations[1:] != kb.relations[:-1]
    opens_run[kb.offsets] = True
    bounds = np.flatnonzero(opens_run)
    long_runs = np.flatnonzero(np.diff(bounds) >= VALUE_TRIPLES)
    starts, sizes = bounds[long_runs], bounds[long_runs + 1] - bounds[long_runs]
    relations, values = kb.relations[starts], np.searchsorted(kb.offsets, starts, "right") - 1
    shares = sizes / kb.relation_kinds.sum(axis=1)[relations // 2]
    named = np.isin(kb.kinds[values], (Kind.ENTITY, Kind.TEXT))
    common = (relations % 2 == 1) & named & (shares >= VALUE_SHARE)
    relations, values, shares = relations[common] - 1, values[common], shares[common]
    # Many values with a few triples each are names, not categories.
    totals = kb.relation_kinds.sum(axis=1)[relations // 2]
    is_category = (np.bincount(relations, shares)[relations] >= CATEGORY_COVERAGE) & (
        (np.bincount(relations)[relations] > 1) & (np.bincount(relations)[relations] ** 2 < totals)
    )
    return relations[is_category], values[is_category]


def _usual_relations(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """By type, the relations that most of its members have."""
    tally = np.zeros((len(graph.scales), 3), np.int32)
    seen, usual = np.empty(len(graph.scales), np.int32), []
    for start, end in zip(graph.member_offsets[:-1], graph.member_offsets[1:], strict=True):
        sample = graph.members[start : end : (end - start) // USUAL_SAMPLE + 1].copy()
        met, sampled = survey(graph, sample, tally, seen)
        usual.append(met[tally[met, HOLDERS] >= max(USUAL_SHARE * sampled, 2)])
        tally[met] = 0
    return offsets_of([len(row) for row in usual]), np.concatenate([seen[:0], *usual])
