"""Each topic's keywords, and how often they occur in each turn."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from spacy.tokens import Doc

from ..arrays import Floats
from ..corpus import Mention
from ..corpus.names import NameFinder, read_names
from .space import Turns


def read_keywords(path: str | Path) -> list[Mention]:
    return read_names(
        path, ("keyword", "keywords", "word", "term"), ("topic", "label"), labelled=True
    )


class Keywords:
    def __init__(self, keywords: Sequence[Sequence[str]], topics: Sequence[str]) -> None:
        self.finder = NameFinder(Mention(*pair) for pair in keywords) if keywords else None
        self.numbers: dict[str | None, int] = {topic: n for n, topic in enumerate(topics)}

    def count(self, docs: Sequence[Doc], turns: Turns) -> Floats:
        """(turns, topics). A keyword matches whole tokens, in any case."""
        counts = np.zeros((turns.size, len(self.numbers)), np.float32)
        for row, doc in enumerate(docs):
            starts = np.array(turns.offsets(row, doc))
            for span, _ in self.finder.find(doc, any_case=True) if self.finder else ():
                turn = turns.bounds[row] + starts.searchsorted(span.start, "right") - 1
                counts[turn, self.numbers[span.label]] += 1
        return counts
