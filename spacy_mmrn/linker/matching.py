"""The candidate generator: every stretch of text that could be a name, and whose name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Ints
from ..errors import MmrnError
from ..jit import kernel
from ..kb.hashing import BASE, HALF, ZERO, hash_bytes, join
from ..kb.names import NameIndex, find_key
from ..kb.store import KnowledgeBase
from .proposals import (
    EARLIER,
    EMBEDDED,
    EXACT,
    LATER,
    LEARNED,
    MISSPELT,
    PROPOSAL,
    SAME_WORDS,
    Mention,
    add_parts,
    add_whole,
    drop_fragments,
)
from .scanning import scan
from .usage import WRITTEN, Recollection, find_usage
from .words import Words, hash_span

ROOM_FOR_A_MENTION = 64  # beyond the limits set, for learned, misspelt and borrowed candidates
# A phrase that training held this often, but never as a mention, gets fewer candidates.
IDLE_FOR_PARTS, IDLE = 2, 8


class Sources(NamedTuple):
    """Where a generator looks. `names` is the knowledge base's index."""

    kb: KnowledgeBase
    names: NameIndex
    recalled: Recollection


# Returns PROPOSAL rows in order of (start, end), with a node at most once for a span.
Generator = Callable[[Words, Sources], np.ndarray]


class Limits(NamedTuple):
    whole: int
    partial: int
    misspelt: int


@dataclass(frozen=True)
class NameMatcher:
    """Matches whole names and aliases, their parts and acronyms, misspellings and hashtags."""

    max_candidates: int = 12
    max_partial: int = 6
    misspellings: bool = True

    def __post_init__(self) -> None:
        if not (1 <= self.max_candidates <= 1000 and self.max_partial >= 0):
            raise MmrnError("max_candidates must be from 1 to 1000, and max_partial at least 0.")

    def __call__(self, words: Words, sources: Sources) -> np.ndarray:
        recalled = sources.recalled
        limits = Limits(self.max_candidates, self.max_partial, 3 * self.misspellings)
        arguments = (sources.names, recalled.aliases, recalled.usage, recalled.directory, limits)
        room = 8 * len(words.tokens) + 4 * (self.max_candidates + ROOM_FOR_A_MENTION)
        while True:
            out = np.empty(room, PROPOSAL)
            count = _match(words.tokens, words.bounds, words.folded, *arguments, out)
            if count >= 0:
                return drop_fragments(out[:count])
            room *= 2


@kernel
def _match(
    tokens: np.ndarray,
    bounds: Ints,
    folded: np.ndarray,
    names: NameIndex,
    learned: NameIndex,
    usage: np.ndarray,
    directory: np.ndarray,
    limits: Limits,
    out: np.ndarray,
) -> int:
    """Fill `out` and return how many rows it has, or -1 if it is too small."""
    spans = scan(tokens, bounds, names, learned, limits.misspelt > 0)
    longer = {ZERO: 0}  # for a word or acronym, the span of a longer mention that holds it
    count = row = 0
    for doc in range(len(bounds) - 1):
        first, cased = row, False
        while row < len(spans) and spans[row, 0] < bounds[doc + 1]:
            row += 1
        for at in range(bounds[doc], bounds[doc + 1]):
            cased |= tokens[at].capital and at > bounds[doc]
        longer.clear()
        for span in range(row - 1, first - 1, -1):
            _note_longer(longer, tokens, folded, spans, span, names, learned)
        for span in range(first, row):
            if count + 2 * limits.whole + ROOM_FOR_A_MENTION > len(out):
                return -1
            start, end = spans[span, 0], spans[span, 1]
            key, spelling = hash_span(tokens, start, end)
            seen, marked, _ = find_usage(usage, directory, spelling ^ WRITTEN)
            idle = 0.0 if marked else seen
            mention = Mention(start, end, count, spelling >> HALF, _count_words(tokens, start, end))
            count = _direct(out, mention, tokens, spans[span], names, learned, limits, idle, cased)
            if idle < IDLE_FOR_PARTS and end == start + 1 and not tokens[start].stop:
                if key in longer:
                    count = _borrow(out, count, mention, spans[longer[key]], names, learned)
                if tokens[start].tag or (start > bounds[doc] and tokens[start - 1].tag):
                    count = _embedded(out, count, mention, tokens[start], folded, names, learned)
            _note_longer(longer, tokens, folded, spans, span, names, learned)
    return count


@kernel
def _count_words(tokens: np.ndarray, start: int, end: int) -> int:
    count = 0
    for at in range(start, end):
        count += tokens[at].words
    return count


@kernel
def _direct(
    out: np.ndarray,
    mention: Mention,
    tokens: np.ndarray,
    span: np.ndarray,
    names: NameIndex,
    learned: NameIndex,
    limits: Limits,
    idle: float,
    cased: bool,
) -> int:
    """Add the entities whose name, or part of it, the mention is or nearly is."""
    first, last, count = tokens[mention.start], tokens[mention.end - 1], mention.first
    loose = (first.stop and not first.upper) or (last.stop and not last.upper)
    # Punctuation joins a mention only as the name has it, and "a part" is not "apart".
    needs = EXACT if not (first.words and last.words) else SAME_WORDS if loose else 0
    limit = 1 if idle >= IDLE else limits.whole
    count = add_whole(out, count, mention, learned, span[3], limit, LEARNED, needs)
    count = add_whole(out, count, mention, names, span[2], limit, 0, needs)
    if needs == EXACT or idle >= IDLE_FOR_PARTS:
        return count
    single, matched = mention.end == mention.start + 1, count > mention.first
    if not loose:
        acronym = single and (first.upper or first.words > 1 or not (cased or first.names > 50))
        count = add_parts(out, count, mention, names, span[2], limits.partial, 0, acronym)
    if not (single and matched) and not (loose and mention.words < 3):
        for found in span[4:]:
            count = add_whole(out, count, mention, names, found, limits.misspelt, MISSPELT, 0)
            if single and not first.names:
                count = add_parts(
                    out, count, mention, names, found, limits.misspelt, MISSPELT, False
                )
    return count


@kernel
def _note_longer(
    longer: dict,
    tokens: np.ndarray,
    folded: np.ndarray,
    spans: np.ndarray,
    span: int,
    names: NameIndex,
    learned: NameIndex,
) -> None:
    start, end, found, known = spans[span, 0], spans[span, 1], spans[span, 2], spans[span, 3]
    first, last = tokens[start], tokens[end - 1]
    if end - start < 2 or first.stop or last.stop or not (first.words and last.words):
        return
    if (found >= 0 and names.keys[found].whole) or (known >= 0 and learned.keys[known].whole):
        acronym = ZERO
        for token in tokens[start:end]:
            if token.words and not token.stop and not token.digit:
                longer[token.key] = span
                acronym = join(acronym, np.uint64(folded[token.start]) * BASE, BASE)
        if end - start > 2:
            longer[acronym] = span


@kernel
def _borrow(
    out: np.ndarray,
    count: int,
    mention: Mention,
    span: np.ndarray,
    names: NameIndex,
    learned: NameIndex,
) -> int:
    """Add the entities of a longer mention elsewhere in the document."""
    if span[0] <= mention.start < span[1]:
        return count
    way = EARLIER if span[0] < mention.start else LATER
    count = add_whole(out, count, mention, learned, span[3], 3, way, 0)
    return add_whole(out, count, mention, names, span[2], 3, way, 0)


@kernel
def _embedded(
    out: np.ndarray,
    count: int,
    mention: Mention,
    token: Any,
    folded: np.ndarray,
    names: NameIndex,
    learned: NameIndex,
) -> int:
    """Add the entities of the longest name that begins a hashtag, and of that which ends it."""
    start, length = token.start, token.length
    for at_end in range(2):
        for size in range(min(length - 1, 40), 2, -1):
            first = start + at_end * (length - size)
            key = hash_bytes(folded, first, first + size)[0]
            before = count
            for index in (learned, names):
                found = find_key(index.keys, index.key_directory, key)
                count = add_whole(out, count, mention, index, found, 2, EMBEDDED, 0)
            for row in range(before, count):
                out[row].coverage = size / length
            if count > before:
                break
    return count
