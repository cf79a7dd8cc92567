"""The corpus reader of a training config: `spacy_mmrn.Corpus.v1`."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..errors import InputError, MmrnError
from ..files import warn_once
from .examples import make_example
from .needs import Needs, Tally
from .reading import corpus_files, read_corpus
from .records import Record
from .spool import Spool

MAX_HELD_OUT = 1000

_WORDS_WORTH_STREAMING = 5_000_000

# spaCy builds its readers anew for initialising, training and calibrating, and calls them often.
_CACHES: WeakKeyDictionary[Language, dict[Any, Any]] = WeakKeyDictionary()


@registry.readers("spacy_mmrn.Corpus.v1")
def create_corpus(
    train: str | Path | None,
    dev: str | Path | None = None,
    held_out: float = 0.1,
    seed: int = 0,
    limit: int = 0,
) -> dict[str, Callable[[Language], Iterable[Example]]]:
    """The readers of the training and the dev set.

    train, dev: a corpus file or a folder of them.
    held_out: with no `dev`, the share of the distinct training texts that becomes the dev set.
    seed: chooses those texts.
    limit: read only this many training documents; 0 reads all.
    """
    if not 0 < float(held_out) < 1:
        raise MmrnError(f"corpora.held_out must lie between 0 and 1, not {held_out}.")
    corpora = _Corpora(train, dev, float(held_out), int(seed), int(limit))
    return {"train": corpora.train_examples, "dev": corpora.dev_examples}


@dataclass(frozen=True)
class _Corpora:
    train: str | Path | None
    dev: str | Path | None
    held_out: float
    seed: int
    limit: int

    def train_examples(self, nlp: Language) -> Iterator[Example]:
        # Fail now, not at the first evaluation, if the dev set is no use.
        self.dev_examples(nlp)
        if nlp.config["training"]["max_epochs"] != -1:
            return iter(self._cached(nlp, "train", lambda: self._list_train(nlp)))
        spool = self._cached(nlp, "spool", lambda: Spool(r for r, _ in self._read_train(nlp)))
        return (make_example(nlp, record) for record in spool.shuffled())

    def dev_examples(self, nlp: Language) -> Iterator[Example]:
        return iter(self._cached(nlp, "dev", lambda: self._read_dev(nlp)))

    @property
    def _train_path(self) -> str | Path:
        if not self.train:
            raise MmrnError("There is no training corpus. Give one with --paths.train FILE.")
        return self.train

    def _cached(self, nlp: Language, name: str, make: Callable[[], Any]) -> Any:
        paths = [self._train_path, *([self.dev] if self.dev else [])]
        stats = [file.stat() for path in paths for file in corpus_files(path)]
        version = [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats]
        cache = _CACHES.setdefault(nlp, {})
        if (self, name) not in cache or cache[self, name][0] != version:
            cache[self, name] = version, make()
        return cache[self, name][1]

    def _train_records(self) -> Iterator[Record]:
        return islice(read_corpus(self._train_path), self.limit or None)

    def _read_train(self, nlp: Language) -> Iterator[tuple[Record, Example]]:
        held_out = set() if self.dev else self._held_out_keys(nlp)
        tally = Tally(Needs.of(nlp, "training"))
        for record in self._train_records():
            if not held_out or record.text_key(self.seed) not in held_out:
                yield record, tally.make_example(nlp, record)
        tally.report(self._train_path)

    def _list_train(self, nlp: Language) -> list[Example]:
        examples, words = [], 0
        for _, example in self._read_train(nlp):
            examples.append(example)
            words += len(example)
            if words > _WORDS_WORTH_STREAMING:
                warn_once(
                    f"{self.train} has over {_WORDS_WORTH_STREAMING:,} words, and is held in "
                    "memory. To stream it, pass --training.max_epochs -1."
                )
        return examples

    def _read_dev(self, nlp: Language) -> list[Example]:
        if self.dev:
            records = read_corpus(self.dev)
        else:
            held_out = self._held_out_keys(nlp)
            records = (r for r in self._train_records() if r.text_key(self.seed) in held_out)
        tally = Tally(Needs.of(nlp, "scoring"))
        examples = [tally.make_example(nlp, record) for record in records]
        tally.report(self.dev or self._train_path)
        return examples

    def _held_out_keys(self, nlp: Language) -> set[bytes]:
        return self._cached(nlp, "held out", lambda: self._choose_held_out(nlp))

    def _choose_held_out(self, nlp: Language) -> set[bytes]:
        needs = Needs.of(nlp, "scoring")
        scorable = (record for record in self._train_records() if needs.met_by(record.supervision))
        keys = {record.text_key(self.seed) for record in scorable}
        if not keys:
            raise InputError(f"no document has {needs}, to hold out for scoring", self._train_path)
        if len(keys) == 1:
            raise InputError(
                f"only one text has {needs}. With no --paths.dev there must be two: one to train "
                "on, and one to hold out.",
                self._train_path,
            )
        count = min(math.ceil(self.held_out * len(keys)), len(keys) - 1, MAX_HELD_OUT)
        return set(heapq.nsmallest(count, keys))
