"""What partial examples reveal together: the share of entities that they mark, and words' habits.

If a third of the entities are marked, a word that is marked about a third of the time is always in
an entity, and a word that is seen often and never marked is in none.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from spacy.attrs import ENT_IOB, ENT_TYPE, ORTH
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.training import Example

from ..arrays import Bools
from ..corpus import Mention, supervision
from ..corpus.names import NameFinder, marked_share
from .space import IOB_MISSING, IOB_OUTSIDE, TagSet

SURVEYED_WORDS = 500_000
USUAL = 0.6  # of the marked share: a word that is marked this often is taken to be a name
UNLUCKY = 0.1  # a word is outside if the chance that a name would never be marked is under this


def is_open(example: Example) -> bool:
    """Whether an example is partial and marks no word as outside."""
    marks = example.reference.to_array(ENT_IOB)
    return IOB_MISSING in marks and IOB_OUTSIDE not in marks and supervision(example).partial


class Survey(NamedTuple):
    marked_share: float | None = None
    words: NDArray[np.uint64] = np.zeros(1, np.uint64)  # sorted
    habits: Bools = np.zeros((1, 1), bool)  # for each word: is outside, then takes each label

    @classmethod
    def of(cls, examples: Iterable[Example], labels: Sequence[str]) -> "Survey":
        docs, size = [], 0
        for example in filter(is_open, examples):
            docs.append(example.reference)
            if (size := size + len(example.reference)) > SURVEYED_WORDS:
                break
        if (share := _estimate_share(docs)) is None:
            return cls()
        columns: list[Any] = [doc.to_array([ORTH, ENT_TYPE]) for doc in docs]
        orths, types = np.concatenate(columns).T
        words, rows, seen = np.unique(orths, return_inverse=True, return_counts=True)
        marks = np.column_stack(
            [np.bincount(rows, types == np.uint64(get_string_id(label))) for label in labels]
        )
        marked = marks.sum(axis=1)
        is_outside = (marked == 0) & ((1 - share) ** seen < UNLUCKY)
        is_name = marked >= USUAL * share * seen
        return cls(share, words, np.column_stack([is_outside, (marks > 0) & is_name[:, None]]))

    def usual_tags(self, orths: NDArray[np.uint64], tags: TagSet) -> Bools:
        """A row for each word, empty if nothing is known of it. Its place in a name stays open."""
        rows = np.searchsorted(self.words, orths) % len(self.words)
        habits = self.habits[rows] & (self.words[rows] == orths)[:, None]
        # Labels that were added since the survey have no column.
        return np.pad(habits, ((0, 0), (0, tags.size)))[:, tags.labels + 1]


def _estimate_share(docs: Sequence[Doc]) -> float | None:
    marked = Counter(Mention(entity.text) for doc in docs for entity in doc.ents)
    finder, seen = NameFinder(marked), Counter[Mention]()
    for doc in docs if marked else ():
        text, end = doc.text, 0
        for span, name in sorted(finder.find(doc), key=lambda hit: (hit[0].start, -hit[0].end)):
            if span.start >= end:
                seen[name] += text[span.start : span.end] == name.text
                end = span.end
    return marked_share(marked, seen)
