"""What an entity is embedded from: the names of its types and relations.

Nothing here is numbered by the knowledge base, so a trained scorer reads any other.
"""

import re
from functools import cached_property

import numpy as np
import torch
from spacy.vocab import Vocab
from torch import Tensor

from ..arrays import Ints, offsets_of
from ..encoders.vectors import look_up_vectors, vector_width
from ..jit import kernel
from ..kb.draft import strings
from ..kb.execution import run_end
from ..kb.hashing import HALF
from ..kb.names import split_words
from ..kb.store import KnowledgeBase
from ..kb.strings import fold
from .tensors import Bags

MAX_TYPES, MAX_RELATIONS, MAX_WORDS = 32, 24, 24
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Entities:
    """The "labels" are the knowledge base's types, and then its relations in both directions."""

    def __init__(self, kb: KnowledgeBase, vocab: Vocab, with_relations: bool) -> None:
        self.kb, self.vocab, self.with_relations = kb, vocab, with_relations

    @cached_property
    def _label_names(self) -> list[str]:
        names = [*self.kb.type_names, *(self.kb.relation_names if self.with_relations else ())]
        return [fold(_CAMEL_CASE.sub(" ", name)) for name in names]

    @cached_property
    def _name_of_label(self) -> Ints:
        n_types, n_names = len(self.kb.type_names), len(self._label_names)
        return np.concatenate([np.arange(n_types), np.arange(n_types, n_names).repeat(2)])

    @cached_property
    def label_words(self) -> Bags:
        """The hashes of each label's words, and one for its whole name and direction."""
        marks = np.arange(len(self._name_of_label)) - len(self.kb.type_names)
        names = (self._label_names[name] for name in self._name_of_label.tolist())
        texts = [
            f"{name.replace(' ', '')}{mark % 2 if mark >= 0 else 't'} {name}"
            for name, mark in zip(names, marks.tolist(), strict=True)
        ]
        hashes, cuts = split_words(strings(texts))
        return Bags((hashes >> HALF).astype(np.int64), cuts)

    @cached_property
    def type_vectors(self) -> Tensor:
        """The mean static vector of each type's name, at unit length."""
        names = [name.split() for name in self._label_names[: len(self.kb.type_names)]]
        if not any(names):
            return torch.zeros(len(names), vector_width(self.vocab))
        words, rows = np.unique([word for name in names for word in name], return_inverse=True)
        vectors = look_up_vectors(self.vocab, words.tolist()).cpu()
        return torch.nn.functional.normalize(
            Bags(rows, offsets_of(list(map(len, names)))).pool(vectors)
        )

    def types(self, nodes: Ints) -> Bags:
        return Bags(self.kb.types, self.kb.type_offsets).take(nodes, MAX_TYPES)

    def relations(self, nodes: Ints) -> Bags:
        limit = MAX_RELATIONS * self.with_relations
        relations, offsets = _distinct_relations(self.kb.offsets, self.kb.relations, nodes, limit)
        return Bags(relations + len(self.kb.type_names), offsets)


@kernel
def _distinct_relations(
    offsets: np.ndarray, relations: np.ndarray, nodes: Ints, limit: int
) -> tuple[Ints, Ints]:
    found, cuts = np.empty(len(nodes) * limit, np.int64), np.zeros(len(nodes) + 1, np.int64)
    count = 0
    for row in range(len(nodes)):
        edge, end = offsets[nodes[row]], offsets[nodes[row] + 1]
        while edge < end and count < cuts[row] + limit:
            found[count] = relations[edge]
            edge = run_end(relations, edge, end)
            count += 1
        cuts[row + 1] = count
    return found[:count], cuts
