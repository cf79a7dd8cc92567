"""The candidates that training uses: each example's own counts left out, and found only once."""

from collections.abc import Sequence

import numpy as np
from spacy.attrs import ORTH
from spacy.tokens import Doc

from .candidates import CandidateFinder, Candidates
from .memory import NO_ENTITY, Memory, fold_of
from .usage import Recollection

# This share of examples trains as if all its entities were new, as one added later will be.
UNFAMILIAR = 0.08
MAX_CACHED_CANDIDATES = 2_000_000  # about 500 MB


class TrainingCandidates:
    def __init__(self, finder: CandidateFinder, memory: Memory) -> None:
        self.finder, self.memory = finder, memory
        self._recollections: dict[int, Recollection] = {}
        self._cache: dict[tuple[bytes, int], Candidates] = {}
        self._size = 0

    def __call__(self, docs: Sequence[Doc], rng: np.random.Generator) -> Candidates:
        unfamiliar = (rng.random(len(docs)) < UNFAMILIAR).tolist()
        views = (fold_of(doc) + NO_ENTITY * new for doc, new in zip(docs, unfamiliar, strict=True))
        return Candidates.concat(list(map(self._find, docs, views, strict=True)))

    def _find(self, doc: Doc, without: int) -> Candidates:
        key = (doc.to_array(ORTH).tobytes(), without)
        if key in self._cache:
            return self._cache[key]
        if without not in self._recollections:
            self._recollections[without] = self.memory.recall(self.finder.kb, without)
        candidates = self.finder([doc], self._recollections[without])
        if self._size < MAX_CACHED_CANDIDATES:
            self._cache[key] = candidates
            self._size += len(candidates) + len(doc)
        return candidates
