"""Tags for the words of which a partial example says nothing.

Taken as outside, they teach a model to find nothing; left alone, to find everything. So a fresh
sample of them is presumed outside at each update, just large enough to balance the marked
entities. As the averaged model matures, what it is sure of takes the place of that sample.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from spacy.attrs import ENT_IOB
from spacy.training import Example

from ..arrays import Ints, offsets_of, ranges
from ..corpus import Mention, supervision
from ..corpus.names import NameFinder, marked_share, presumed_share
from ..search import Lattice
from .space import IOB_MISSING, IOB_OUTSIDE, OUTSIDE, UNKNOWN, TagSet

SURVEYED = 3000  # partial examples
# Between these numbers of updates, trust in the averaged model grows from none to full.
UNTRUSTED, TRUSTED = 500, 1500
SURE_ENTITY, SURE_OUTSIDE = 0.5, 0.5  # margins
SURE_OUTSIDE_RATE = 1.0


def is_open(example: Example) -> bool:
    """Whether an example is partial and marks no word as outside."""
    marks = example.reference.to_array(ENT_IOB)
    return IOB_MISSING in marks and IOB_OUTSIDE not in marks and supervision(example).partial


def estimate_marked_share(examples: Iterable[Example]) -> float | None:
    docs = [example.reference for example in islice(filter(is_open, examples), SURVEYED)]
    marked = Counter(Mention(entity.text) for doc in docs for entity in doc.ents)
    finder, seen = NameFinder(marked), Counter[Mention]()
    for doc in docs if marked else ():
        text, end = doc.text, 0
        for span, name in sorted(finder.find(doc), key=lambda hit: (hit[0].start, -hit[0].end)):
            if span.start >= end:
                seen[name] += text[span.start : span.end] == name.text
                end = span.end
    return marked_share(marked, seen)


@dataclass(frozen=True)
class Guesser:
    marked_share: float | None
    updates: int

    @property
    def trust(self) -> float:
        return float(np.clip((self.updates - UNTRUSTED) / (TRUSTED - UNTRUSTED), 0, 1))

    def presume(self, n_words: int, rng: np.random.Generator) -> Ints:
        return np.where(rng.random(n_words) < presumed_share(self.marked_share), OUTSIDE, UNKNOWN)

    def consult(
        self, teacher: Lattice, tags: TagSet, known: Ints, rng: np.random.Generator
    ) -> Ints:
        """The tags that the averaged model is sure of, given the `known` ones."""
        others = (known[:, None] != UNKNOWN) & (known[:, None] != np.arange(tags.size))
        teacher = teacher.reweighted(1.0, others * np.float32(-100))
        best = teacher.best()
        guesses, margins = best.actions % tags.size, teacher.margins(best)
        sure = (margins > SURE_OUTSIDE) & (rng.random(len(known)) < self.trust * SURE_OUTSIDE_RATE)
        found, _ = tags.entities(best)
        lengths = found.lasts - found.firsts + 1
        words = ranges(found.firsts, lengths)
        least = np.minimum.reduceat(margins[words], offsets_of(lengths)[:-1])
        sure[words] = ((least > SURE_ENTITY) & (rng.random(len(least)) < self.trust)).repeat(
            lengths
        )
        return np.where(sure, guesses, UNKNOWN)
