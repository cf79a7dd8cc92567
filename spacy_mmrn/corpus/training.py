"""The corpus reader of a training config: `spacy_mmrn.Corpus.v1`."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..errors import InputError, MmrnError
from .examples import make_example, mark_names
from .names import NameFinder, read_names
from .needs import Needs, Tally, describe_fields
from .reading import corpus_files, read_corpus
from .records import Record
from .spool import Spool

MAX_HELD_OUT = 1000

# Examples of more text than this, about two million words, would take over 1 GB.
MAX_CHARACTERS_HELD = 12_000_000

# spaCy builds its readers anew for initialising, training and calibrating, and calls them often.
_CACHES: WeakKeyDictionary[Language, dict[Any, Any]] = WeakKeyDictionary()
_STREAMING = "streaming"  # in a cache: whether `max_epochs` was changed here


@registry.readers("spacy_mmrn.Corpus.v1")
def create_corpus(
    train: str | Path | None,
    dev: str | Path | None = None,
    held_out: float = 0.1,
    seed: int = 0,
    limit: int = 0,
    names: str | Path | None = None,
    facts: str | Path | None = None,
) -> dict[str, Callable[[Language], Iterable[Example]]]:
    """The readers of the training and the dev set.

    train, dev: a corpus file or a folder of them.
    held_out: with no `dev`, the share of the distinct training texts that becomes the dev set.
    seed: chooses those texts.
    limit: read only this many training documents; 0 reads all.
    names: a table of names and labels, which marks the documents that have no labels.
    facts: a knowledge base, whose triples label the relations in such documents.
    """
    if not 0 < float(held_out) < 1:
        raise MmrnError(f"corpora.held_out must lie between 0 and 1, not {held_out}.")
    corpora = _Corpora(train, dev, float(held_out), int(seed), int(limit), names, facts)
    return {"train": corpora.train_examples, "dev": corpora.dev_examples}


@dataclass(frozen=True)
class _Corpora:
    train: str | Path | None
    dev: str | Path | None
    held_out: float
    seed: int
    limit: int
    names: str | Path | None
    facts: str | Path | None = None

    def train_examples(self, nlp: Language) -> Iterator[Example]:
        # Fail now, not at the first evaluation, if the dev set is no use.
        self._dev(nlp)
        held = self._cached(nlp, "train", lambda: self._hold_train(nlp))
        if isinstance(held, list):
            return iter(held)
        return (make_example(nlp, record) for record in held.shuffled())

    def dev_examples(self, nlp: Language) -> Iterator[Example]:
        # Training has begun and a save comes next, whose config must train as this one did.
        if _CACHES.get(nlp, {}).pop(_STREAMING, False):
            nlp.config["training"]["max_epochs"] = 0
        return iter(self._dev(nlp))

    def _dev(self, nlp: Language) -> list[Example]:
        return self._cached(nlp, "dev", lambda: self._read_dev(nlp))

    @property
    def _train_path(self) -> str | Path:
        if not self.train:
            raise MmrnError("There is no training corpus. Give one with --paths.train FILE.")
        return self.train

    def _cached(self, nlp: Language, name: str, make: Callable[[], Any]) -> Any:
        paths = [self._train_path, *filter(None, (self.dev, self.names))]
        stats = [file.stat() for path in paths for file in corpus_files(path)]
        version = [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats]
        cache = _CACHES.setdefault(nlp, {})
        if (self, name) not in cache or cache[self, name][0] != version:
            cache[self, name] = version, make()
        return cache[self, name][1]

    def _records(self, nlp: Language, path: str | Path, limit: int = 0) -> Iterator[Record]:
        records: Iterator[Record]
        records = islice(
            read_corpus(path, plain_text=bool(self.names or self.facts)), limit or None
        )
        if self.facts:
            from .distant import DistantLabeller  # the knowledge base is slow to import

            label = self._cached(nlp, "facts", lambda: DistantLabeller(nlp, self.facts or ""))
            records = chain.from_iterable(map(label, records))
        if not self.names:
            return records
        finder = self._cached(nlp, "names", lambda: NameFinder(read_names(self.names or "")))
        return (mark_names(nlp, record, finder) for record in records)

    def _train_records(self, nlp: Language) -> Iterator[Record]:
        return self._records(nlp, self._train_path, self.limit)

    def _read_train(self, nlp: Language) -> Iterator[tuple[Record, Example]]:
        held_out = set() if self.dev else self._held_out_keys(nlp)
        tally = Tally(Needs.of(nlp, "training"))
        for record in self._train_records(nlp):
            if not held_out or record.text_key(self.seed) not in held_out:
                yield record, tally.make_example(nlp, record)
        tally.report(self._train_path, self.names)

    def _hold_train(self, nlp: Language) -> list[Example] | Spool:
        """A corpus is held in memory if it is small, or if its epochs are to be counted."""
        pairs, held, size = self._read_train(nlp), [], 0
        epochs = nlp.config["training"]["max_epochs"]
        for pair in pairs:
            held.append(pair)
            size += len(pair[0].text)
            if epochs == -1 or (epochs == 0 and size > MAX_CHARACTERS_HELD):
                # spaCy lists a corpus unless this is -1, which like 0 sets no limit. It has read
                # the old value for initialising, where -1 would show components only 100 examples.
                nlp.config["training"]["max_epochs"], _CACHES[nlp][_STREAMING] = -1, epochs == 0
                return Spool(record for record, _ in chain(held, pairs))
        return [example for _, example in held]

    def _read_dev(self, nlp: Language) -> list[Example]:
        if self.dev:
            records = self._records(nlp, self.dev)
        else:
            held_out = self._held_out_keys(nlp)
            records = (r for r in self._train_records(nlp) if r.text_key(self.seed) in held_out)
        tally = Tally(Needs.of(nlp, "scoring"))
        examples = [tally.make_example(nlp, record) for record in records]
        tally.report(self.dev or self._train_path, self.names)
        return examples

    def _held_out_keys(self, nlp: Language) -> set[bytes]:
        return self._cached(nlp, "held out", lambda: self._choose_held_out(nlp))

    def _choose_held_out(self, nlp: Language) -> set[bytes]:
        needs = Needs.of(nlp, "scoring")
        scorable = (
            record for record in self._train_records(nlp) if needs.met_by(record.supervision)
        )
        keys = {record.text_key(self.seed) for record in scorable}
        if not keys:
            first = next(self._train_records(nlp), None)
            message = f"no document has {needs}, to hold out for scoring{describe_fields(first)}"
            raise InputError(message, self._train_path)
        if len(keys) == 1:
            raise InputError(
                f"only one text has {needs}. With no --paths.dev there must be two: one to train "
                "on, and one to hold out.",
                self._train_path,
            )
        count = min(math.ceil(self.held_out * len(keys)), len(keys) - 1, MAX_HELD_OUT)
        return set(heapq.nsmallest(count, keys))
