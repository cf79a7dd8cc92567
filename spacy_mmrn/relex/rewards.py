"""The reward: a point for each gold triple, and one off for a wrong one, at both levels."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc
from spacy.training import Example

from ..arrays import Bools, Floats, Ints, top_per_group
from ..corpus import Mention, supervision
from ..corpus.names import place_mentions
from ..learning import rewards
from .memory import Fact, Name
from .space import LONGEST, REACH, keys_of


class Gold(NamedTuple):
    """A row for each way in which a gold triple may be stated."""

    triples: Ints  # the head's last word, the relation, the tail's last word
    lengths: Ints  # the head's and the tail's
    facts: Ints  # which triple it is

    @classmethod
    def join(cls, readings: Sequence[Ints], bounds: Ints) -> Gold:
        rows = np.concatenate(readings)
        docs = np.arange(len(readings)).repeat(list(map(len, readings)))
        triples = rows[:, :3] + bounds[docs, None] * np.array([1, 0, 1])
        return cls(triples, rows[:, 3:5], docs * 2**20 + rows[:, 5])

    def meant(self, scores: Floats) -> Ints:
        """Which mention is meant is latent: the model's own best reading of each triple is."""
        return top_per_group(self.facts, scores, 1)


def lists_every_triple(example: Example) -> bool:
    labels = supervision(example)
    return labels.triples is not None and not labels.partial


def read_gold(example: Example, relations: Mapping[str, int]) -> Ints:
    """The rows of `Gold` for one example, side by side, with words numbered from its start."""
    doc, rows = example.predicted, []
    starts = np.array([token.idx for token in doc if not token.is_space])
    triples = supervision(example).triples or ()
    names = {name: _mentions(doc, starts, name) for t in triples for name in (t.head, t.tail)}
    for number, triple in enumerate(triples):
        heads, tails = (
            [(last, length) for at, last, length in names[name] if start in (None, at)]
            for name, start in ((triple.head, triple.head_start), (triple.tail, triple.tail_start))
        )
        rows += [
            (head, relations[triple.relation], tail, head_length, tail_length, number)
            for (head, head_length), (tail, tail_length) in product(heads, tails)
            if abs(head - tail) <= REACH and max(head_length, tail_length) <= LONGEST
        ]
    return np.array(rows, np.int64).reshape(-1, 6)


def _mentions(doc: Doc, starts: Ints, name: str) -> list[tuple[int, int, int]]:
    """Each one's first character, last word and length."""
    spans = place_mentions(doc, [Mention(name)])[0]
    words = [starts.searchsorted([span.start, span.end]).tolist() for span in spans]
    return [(s.start, end - 1, end - first) for s, (first, end) in zip(spans, words, strict=True)]


def facts_of(words: Name, gold: Ints) -> set[Fact]:
    return {
        (
            words[head + 1 - head_length : head + 1],
            relation,
            words[tail + 1 - tail_length : tail + 1],
        )
        for head, relation, tail, head_length, tail_length, _ in gold.tolist()
    }


class ExtractingBatch(NamedTuple):
    """What a reward for `mmrn_relex` is given, for one level. It returns a number a row."""

    rows: Ints  # picks or triples
    meant: Ints  # the gold ones
    readings: Ints  # those, and their repeats at other mentions
    is_complete: Bools  # for each row: whether its line lists every triple


@rewards.register("triples")
def reward_triples(batch: ExtractingBatch) -> Floats:
    keys = keys_of(batch.rows)
    is_wrong = batch.is_complete & ~np.isin(keys, keys_of(batch.readings))
    return np.isin(keys, keys_of(batch.meant)) - is_wrong.astype(float)
