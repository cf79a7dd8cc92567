"""The aliases and counts of the training texts, kept by id so that any knowledge base can use them.

Texts fall into folds by their hash. While an example trains, it gets the counts of the other
folds, so its features look as those of a new text will.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from spacy.attrs import LOWER
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus import NIL, supervision
from ..jit import kernel
from ..kb.draft import strings
from ..kb.names import Match, Surfaces
from ..kb.store import KnowledgeBase
from ..pipe import batches
from .alignment import marked_mentions
from .candidates import CandidateFinder, group_by_span
from .usage import USAGE, WRITTEN, Recollection, sum_usage
from .words import Words, hash_span

FOLDS = 16
EVERY_FOLD = -1
NO_ENTITY = FOLDS  # recalls only which phrases are never mentions, as if every entity were new


def fold_of(doc: Doc) -> int:
    return zlib.crc32(doc.to_array(LOWER).tobytes()) % FOLDS


@dataclass(frozen=True)
class Memory:
    """`added` are the ids that only the training texts knew of."""

    aliases: Sequence[tuple[str, str, int, int]] = ()  # text, id, fold, count
    added: Sequence[str] = ()
    usage: bytes = b""  # USAGE records
    usage_folds: bytes = b""

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def recall(self, kb: KnowledgeBase, without: int = EVERY_FOLD) -> Recollection:
        usage, folds = np.frombuffer(self.usage, USAGE), np.frombuffer(self.usage_folds, np.uint8)
        counts: Counter[tuple[str, str]] = Counter()
        if without < NO_ENTITY:
            for text, id, fold, count in self.aliases:
                counts[text, id] += count * (fold != without)
            usage = usage[folds != without]
        else:
            usage = usage[folds != without - NO_ENTITY]
            usage = usage[~np.isin(usage["hash"], usage["hash"][usage["marked"] > 0])]
        counts = +counts
        linked = {id for _, id in counts}
        nodes = {id: kb.node(id) for id in linked.union(self.added)}
        rows = [(text, nodes[id], n) for (text, id), n in counts.items() if nodes[id] is not None]
        texts, owners, weights = zip(*rows, strict=True) if rows else ((), (), ())
        aliases = Surfaces.of(strings(texts), np.array(owners, int), Match.ALIAS, np.array(weights))
        hidden = [nodes[id] for id in self.added if id not in linked and nodes[id] is not None]
        return Recollection.of(usage, aliases, np.array(hidden, np.int64))


def list_aliases(
    examples: Iterable[Example], finder: CandidateFinder
) -> list[tuple[str, str, int, int]]:
    counts: Counter[tuple[str, str, int]] = Counter()
    for batch in batches(examples, 1000):
        for example, marked in zip(batch, marked_mentions(batch, finder), strict=True):
            doc, fold = example.predicted, fold_of(example.predicted)
            counts.update((doc[a:b].text, id, fold) for a, b, id in marked if id and id != NIL)
    return [(*key, count) for key, count in counts.items()]


def count_usage(
    examples: Iterable[Example], finder: CandidateFinder, *, partial: bool
) -> tuple[bytes, bytes]:
    """Count each phrase that has candidates, in the `partial` examples or in the complete ones."""
    parts = [(np.zeros(0, USAGE), np.zeros(0, np.uint8))]
    for batch in batches((eg for eg in examples if _is_partial(eg) is partial), 1000):
        words = Words.of([example.predicted for example in batch], finder.names)
        spans = group_by_span(finder.propose(words, finder.memory))[1]
        marked_end, linked = np.zeros((2, words.bounds[-1]), np.int64)
        for marked, first in zip(marked_mentions(batch, finder), words.bounds, strict=False):
            for start, end, id in marked:
                marked_end[first + start], linked[first + start] = (
                    first + end,
                    id not in (None, NIL),
                )
        usage = np.zeros((len(spans), 2), USAGE)
        usage["hash"], usage["seen"] = _hash_spans(words.tokens, spans), 1
        usage["marked"] = (marked_end[spans[:, 0]] == spans[:, 1])[:, None]
        usage["linked"] = usage["marked"] * linked[spans[:, :1]]
        folds = np.array(list(map(fold_of, words.docs)), np.uint8)
        folds = folds[np.searchsorted(words.bounds, spans[:, 0], "right") - 1]
        parts.append(_summed(usage.ravel(), folds.repeat(2)))
    usage, folds = _summed(*map(np.concatenate, zip(*parts, strict=True)))
    return usage.tobytes(), folds.tobytes()


def _is_partial(example: Example) -> bool | None:
    labels = supervision(example)
    return None if labels.links is None and labels.entities is None else labels.partial


def _summed(usage: np.ndarray, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    summed, firsts = sum_usage(usage, usage["hash"] + folds)
    return summed, folds[firsts]


@kernel
def _hash_spans(tokens: np.ndarray, spans: np.ndarray) -> np.ndarray:
    hashes = np.empty((len(spans), 2), np.uint64)
    for row in range(len(spans)):
        key, spelling = hash_span(tokens, spans[row, 0], spans[row, 1])
        hashes[row, 0], hashes[row, 1] = key, spelling ^ WRITTEN
    return hashes
