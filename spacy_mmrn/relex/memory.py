"""What training said of pairs of names: how often a text with both stated each relation."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints

Name = tuple[str, ...]  # words, in lower case
Fact = tuple[Name, int, Name]

MOST_FACTS = 200_000
N_FEATURES = 4


class Recollection(NamedTuple):
    """By the numbers of words in a batch."""

    triples: Ints  # rows of the head's last word, the relation and the tail's last word
    features: Floats  # a row for each of those
    names: Ints  # rows of a known name's last word, and its length


class Memory:
    def __init__(self, rows: Iterable[Sequence[Any]]) -> None:
        """A row is a head, a tail, the texts with both, and [relation, texts that state it]s."""
        self.pairs: dict[Name, dict[Name, Any]] = defaultdict(dict)
        self.uses: Counter[Name] = Counter()
        for head, tail, both, stated in rows:
            self.pairs[tuple(head)][tuple(tail)] = both, stated
            for name in {tuple(head), tuple(tail)}:
                self.uses[name] += sum(count for _, count in stated)
        lengths = defaultdict(set)
        for name in self.uses:
            lengths[name[-1]].add(len(name))
        self.lengths = dict(lengths)

    @classmethod
    def survey(cls, texts: Callable[[], Iterable[tuple[Name, set[Fact]]]]) -> list[list[Any]]:
        """The rows, from each training text's words and facts."""
        counts = Counter(fact for _, facts in texts() for fact in facts)
        stated = defaultdict(list)
        for (head, relation, tail), count in sorted(counts.most_common(MOST_FACTS)):
            stated[head, tail].append([relation, count])
        memory, both = cls((*pair, 0, each) for pair, each in stated.items()), Counter[Any]()
        for words, _ in texts():
            both.update(memory._pairs(memory._find(words)))
        return [[*map(list, pair), both[pair], each] for pair, each in stated.items()]

    def _find(self, words: Name) -> dict[Name, list[int]]:
        found = defaultdict(list)
        for last, word in enumerate(words):
            for length in self.lengths.get(word, ()):
                if (
                    length <= last + 1
                    and (name := words[last + 1 - length : last + 1]) in self.uses
                ):
                    found[name].append(last)
        return found

    def _pairs(self, names: Collection[Name]) -> Iterator[tuple[Name, Name]]:
        for head in names:
            tails = self.pairs.get(head, {})
            fewer, more = sorted((names, tails), key=len)
            yield from ((head, tail) for tail in fewer if tail in more)

    def recall(
        self, texts: Sequence[Name], reach: int, own: Sequence[set[Fact]] | None = None
    ) -> Recollection:
        """In training, each text's `own` facts are left out, so that it is met as a new one."""
        triples, features, known, start = [], [], [], 0
        for number, words in enumerate(texts):
            names, facts = self._find(words), own[number] if own else set()
            for name, ends in names.items():
                if self.uses[name] > sum(name in fact for fact in facts):
                    known += [(start + end, len(name)) for end in ends]
            for head, tail in self._pairs(names):
                both, stated = self.pairs[head][tail]
                both = max(both - bool(own), 1)
                for relation, count in stated:
                    if (count := count - ((head, relation, tail) in facts)) > 0:
                        row = 1, count / (both + 0.5), np.log(count) / 2, np.log(both) / 2
                        for first, second in _near(names[head], names[tail], reach):
                            triples.append((start + first, relation, start + second))
                            features.append(row)
            start += len(words)
        return Recollection(
            np.array(triples, np.int64).reshape(-1, 3),
            np.array(features, np.float32).reshape(-1, N_FEATURES),
            np.array(known, np.int64).reshape(-1, 2),
        )


def _near(heads: list[int], tails: list[int], reach: int) -> Iterator[tuple[int, int]]:
    for head in heads:
        yield from product(
            [head], tails[bisect(tails, head - reach - 1) : bisect(tails, head + reach)]
        )
