"""Varied copies of training examples, so that a model learns from context and not only names."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spacy.attrs import ENT_IOB, ENT_TYPE, ORTH, SENT_START
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..corpus import supervision
from ..corpus.records import SUPERVISION_KEY, Supervision
from ..iob import IOB_MISSING
from .rewards import has_same_tokens

# The share of texts in which names are swapped, and the share of their names that are.
TEXTS_SWAPPED, NAMES_SWAPPED = 0.25, 0.5
# The share of sentences put in capitals, as headlines are.
CAPITALISED = 0.04
NAMES_KEPT = 20_000  # for each label

Rows = NDArray[np.uint64]  # a row for each token: its ORTH, ENT_IOB, ENT_TYPE and SENT_START


class Augmenter:
    """Swaps names for others of the same label that training has met, and capitalises sentences."""

    def __init__(self) -> None:
        self.names: dict[int, list[Rows]] = defaultdict(list)
        self.seen: set[bytes] = set()

    def __call__(self, example: Example, rng: np.random.Generator) -> Example:
        predicted, reference = example.predicted, example.reference
        if not len(predicted) or predicted.has_annotation(ENT_IOB) or not has_same_tokens(example):
            return example
        labels = supervision(example) if IOB_MISSING in reference.to_array(ENT_IOB) else None
        if labels and labels.rejected:  # these stand on the text's offsets
            return example
        columns: Any = reference.to_array([ORTH, ENT_IOB, ENT_TYPE])
        rows: Any = np.column_stack([columns, predicted.to_array(SENT_START)])
        entities = reference.ents
        for entity in entities:
            self._remember(entity.label, columns[entity.start : entity.end])
        swaps = bool(entities) and rng.random() < TEXTS_SWAPPED
        if swaps:
            rows = self._swap_names(rows, entities, rng)
        sentences = np.cumsum(rows[:, -1] == 1)
        capitals = (rng.random(sentences[-1] + 1) < CAPITALISED)[sentences]
        if not swaps and not capitals.any():
            return example
        strings = reference.vocab.strings
        pairs = zip(rows[:, 0].tolist(), capitals.tolist(), strict=True)
        words = [strings[orth].upper() if upper else strings[orth] for orth, upper in pairs]
        doc = Doc(reference.vocab, words).from_array([SENT_START], rows[:, -1].copy())
        varied = doc.copy().from_array([ENT_IOB, ENT_TYPE], rows[:, 1:-1].copy())
        if labels:
            varied.user_data[SUPERVISION_KEY] = Supervision(partial=labels.partial).to_json()
        return Example(doc, varied)

    def _remember(self, label: int, name: Rows) -> None:
        if len(self.names[label]) < NAMES_KEPT and name.tobytes() not in self.seen:
            self.seen.add(name.tobytes())
            self.names[label].append(np.pad(name, ((0, 0), (0, 1))))

    def _swap_names(self, rows: Rows, entities: Sequence[Span], rng: np.random.Generator) -> Rows:
        """A name gets the same stand-in throughout, so its mentions still inform each other."""
        parts, done = [], 0
        stand_ins: dict[bytes, Rows | None] = {}
        for entity in entities:
            key, pool = rows[entity.start : entity.end, :-1].tobytes(), self.names[entity.label]
            if key not in stand_ins:
                swapped = rng.random() < NAMES_SWAPPED
                stand_ins[key] = pool[rng.integers(len(pool))] if swapped else None
            if (stand_in := stand_ins[key]) is not None:
                parts += [rows[done : entity.start], stand_in.copy()]
                parts[-1][0, -1], done = rows[entity.start, -1], entity.end
        return np.concatenate([*parts, rows[done:]])
