"""Tags for the words of which a partial example says nothing.

Taken as outside, they teach a model to find nothing; left alone, to find everything. So a fresh
sample of them is presumed outside at each update, just large enough to balance the marked
entities. As the averaged model matures, the sampled words take the tags that it is sure of. It is
still only a sample, as the model's own guesses would otherwise drown out the marked entities.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from spacy.attrs import ENT_IOB
from spacy.training import Example

from ..arrays import Bools, Ints
from ..corpus import Mention, supervision
from ..corpus.names import NameFinder, marked_share, presumed_share
from ..iob import IOB_MISSING, IOB_OUTSIDE
from ..search import Lattice
from .space import OUTSIDE, UNKNOWN, TagSet

SURVEYED = 3000  # partial examples
# Between these numbers of updates, trust in the averaged model grows from none to full.
UNTRUSTED, TRUSTED = 500, 1500
SURE = 1.0  # a margin
GUESSED_BESIDE_VERDICTS = 0.3  # of words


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
    verdicts: bool = False

    @property
    def trust(self) -> float:
        return float(np.clip((self.updates - UNTRUSTED) / (TRUSTED - UNTRUSTED), 0, 1))

    def guess(
        self,
        teacher: Callable[[], Lattice],
        tags: TagSet,
        known: Ints,
        may_presume: Bools,
        rejected: Bools,
        rng: np.random.Generator,
    ) -> Ints:
        """A tag or UNKNOWN for every word, to be used where `known` has none."""
        share = GUESSED_BESIDE_VERDICTS if self.verdicts else presumed_share(self.marked_share)
        sampled = rng.random(len(known)) < share
        presumed = np.where(sampled & may_presume & (not self.verdicts), OUTSIDE, UNKNOWN)
        if not self.trust:
            return presumed
        others = (known[:, None] != UNKNOWN) & (known[:, None] != np.arange(tags.size))
        lattice = teacher().reweighted(1.0, (others | rejected) * np.float32(-100))
        best = lattice.best()
        margins, heeded = lattice.margins(best), rng.random(len(known)) < self.trust
        # An entity is taken or left whole.
        found, _ = tags.entities(best)
        words, lengths = found.words, found.lengths
        margins[words] = found.least(margins).repeat(lengths)
        for draws in (sampled, heeded):
            draws[words] = draws[found.firsts].repeat(lengths)
        guesses = np.where(sampled, best.actions % tags.size, UNKNOWN)
        return np.where((margins > SURE) & heeded, guesses, presumed)
