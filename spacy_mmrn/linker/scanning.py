"""The stretches of a text that are keys of a name index, or are one slip from being."""

from typing import Any

import numpy as np

from ..arrays import Ints
from ..jit import kernel
from ..kb.hashing import ZERO, join
from ..kb.names import NameIndex, find_key

MAX_TOKENS = 24
MAX_VARIANTS = 16


@kernel
def scan(
    tokens: np.ndarray,
    bounds: Ints,
    names: NameIndex,
    learned: NameIndex,
    misspellings: bool,
) -> np.ndarray:
    """Rows of (start, end, key among the names, key among the learned, two misspelt keys).

    Every word gets a row. A span grows for as long as it, or a respelling, may begin a name.
    """
    variants = np.empty((2, MAX_VARIANTS), np.uint64)
    spans = np.empty((4 * len(tokens) + MAX_TOKENS, 6), np.int64)
    count = 0
    for doc in range(len(bounds) - 1):
        for start in range(bounds[doc], bounds[doc + 1]):
            if count + MAX_TOKENS > len(spans):
                spans = np.concatenate((spans, spans))
            key, misses, gap, live = ZERO, 0, 0, 0
            found = known = -1
            for at in range(start, min(start + MAX_TOKENS, bounds[doc + 1])):
                token = tokens[at]
                gap = 0 if token.words else gap + 1
                if token.line_break or gap > 2 - (key == ZERO):
                    break
                spans[count, 4] = spans[count, 5] = -1
                if token.words:
                    if misspellings and tokens[start].words:
                        fresh = key == ZERO or misses == 0
                        live = _respell(variants, live, key, fresh, token, names, spans[count])
                    alone = key == ZERO
                    key = join(key, token.key, token.shift)
                    found = find_key(names.keys, names.key_directory, key)
                    known = find_key(learned.keys, learned.key_directory, key)
                    misses = 0 if alone or max(found, known) >= 0 else misses + 1
                spans[count, 0], spans[count, 1] = start, at + 1
                spans[count, 2], spans[count, 3] = found, known
                count += max(found, known, spans[count, 4]) >= 0 or (at == start and gap == 0)
                if misses > 1 and not live:
                    break
    return spans[:count]


@kernel
def _respell(
    variants: np.ndarray,
    live: int,
    key: np.uint64,
    fresh: bool,
    token: Any,
    names: NameIndex,
    span: np.ndarray,
) -> int:
    """Extend the live respellings by a token, and if `fresh` the exact key by its corrections."""
    count = kept = 0
    for variant in range(live):
        variants[1, count] = join(variants[0, variant], token.key, token.shift)
        count += 1
    for word in token.corrections:
        if fresh and word >= 0 and count < MAX_VARIANTS:
            variants[1, count] = join(key, names.words[word].hash, names.words[word].shift)
            count += 1
    for value in variants[1, :count]:
        found = find_key(names.keys, names.key_directory, value)
        if found >= 0 or key == ZERO:
            variants[0, kept] = value
            kept += 1
        if found >= 0 and (names.keys[found].whole or (key == ZERO and not token.names)):
            slot = 4 if span[4] < 0 else 5
            span[slot] = found if span[slot] < 0 else span[slot]
    return kept
