"""Repeating fully labelled examples, where they are few among partial ones."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from spacy.training import Example

from ..corpus.examples import is_partial

# Complete examples are to hold this many words for each word of partial ones.
RATIO = 0.5
EXAMPLES_KEPT, LONGEST = 2000, 2000


class Rehearsal:
    """Only complete examples show where entities are not, and the rest would drown them out."""

    def __init__(self) -> None:
        self.complete: deque[Example] = deque(maxlen=EXAMPLES_KEPT)
        self.owed = 0.0  # words

    def __call__(self, examples: Sequence[Example], rng: np.random.Generator) -> list[Example]:
        batch = list(examples)
        for example in examples:
            if is_partial(example):
                self.owed += RATIO * len(example) * bool(self.complete)
            elif example.reference.has_annotation("ENT_IOB") and 0 < len(example) <= LONGEST:
                self.complete.append(example)
                self.owed = max(self.owed - len(example), -LONGEST)
        while self.owed > 0:
            batch.append(self.complete[rng.integers(len(self.complete))])
            self.owed -= len(batch[-1])
        return batch
