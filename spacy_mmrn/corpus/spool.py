"""Shuffling a corpus that is too big for memory."""

import pickle
import random
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace

from .records import Record


class Spool:
    """Records in a nameless temporary file, with only their offsets in memory."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the spool)
        weakref.finalize(self, self._file.close)
        self._leading, self._others = array("q"), array("q")
        labels: set[str | None] = set()
        for record in records:
            marked = record.supervision.spans, record.supervision.mentions, record.supervision.turns
            new_labels = {entity.label for kind in marked for entity in kind or ()}
            new_labels |= {triple.relation for triple in record.supervision.triples or ()}
            new_labels = (new_labels | {record.supervision.label}) - labels
            labels |= new_labels
            (self._leading if new_labels else self._others).append(self._file.tell())
            pickle.dump(replace(record, fields={}), self._file)

    def shuffled(self) -> Iterator[Record]:
        """Every record once, in a new order each time, drawn from the seeded `random` module.

        A record of each label leads, as spaCy initialises from a stream's first 100 examples.
        """
        others = self._others[:]
        random.shuffle(others)
        for offset in self._leading + others:
            self._file.seek(offset)
            yield pickle.load(self._file)  # only ever what this object wrote
