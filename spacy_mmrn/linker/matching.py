"""The candidate generator: every stretch of text that could be a name, and whose name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Ints
from ..errors import MmrnError
from ..jit import kernel
from ..kb.hashing import BASE, HALF, ZERO, hash_bytes, join
from ..kb.names import Match, NameIndex, find_key
from ..kb.store import KnowledgeBase
from .usage import WRITTEN, Recollection, find_usage
from .words import Words, hash_span

# The ways in which an entity can be proposed, each a bit of `ways`. The first are `Match`'s.
WAYS = (
    *("name", "alias", "unqualified", "acronym", "start", "end", "inside"),
    *("learned", "misspelt", "embedded", "earlier", "later", "exact", "same_words"),
)
LEARNED, MISSPELT, EMBEDDED, EARLIER, LATER, EXACT, SAME_WORDS = (1 << bit for bit in range(7, 14))
WHOLE = 1 << Match.NAME | 1 << Match.ALIAS | 1 << Match.UNQUALIFIED | LEARNED
INDIRECT = MISSPELT | EMBEDDED | EARLIER | LATER

PROPOSAL = np.dtype(
    [
        ("start", "i4"),  # tokens, counted through the batch
        ("end", "i4"),
        ("node", "i4"),
        ("ways", "i4"),
        ("count", "f4"),  # of this alias in the knowledge base
        ("learned", "f4"),  # and in training
        ("coverage", "f4"),  # the share of the name that the mention gives
    ]
)
MAX_TOKENS = 24
MAX_VARIANTS = 16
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


def propose(
    words: Words, kb: KnowledgeBase, rows: Iterable[tuple[int, int, int, str]]
) -> np.ndarray:
    """For a generator of your own: proposals from (document, start token, end token, id)."""
    found = set()
    for doc, start, end, id in rows:
        node = kb.node(id)
        if node is None or not 0 <= start < end <= len(words.docs[doc]):
            raise MmrnError(f"The candidate {id!r} at {start}:{end} has no such entity or tokens.")
        first = words.bounds[doc]
        found.add((first + start, first + end, node, 1 << Match.ALIAS | SAME_WORDS, 0, 0, 1))
    return np.array(sorted(found), PROPOSAL)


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
                return out[:count]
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
    variants = np.empty((2, MAX_VARIANTS), np.uint64)
    spans = _scan(tokens, bounds, names, learned, limits, variants)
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


class Mention(NamedTuple):
    start: int
    end: int
    first: int  # its first row of the output
    spelling: np.uint64
    words: int


@kernel
def _count_words(tokens: np.ndarray, start: int, end: int) -> int:
    count = 0
    for at in range(start, end):
        count += tokens[at].words
    return count


@kernel
def _scan(
    tokens: np.ndarray,
    bounds: Ints,
    names: NameIndex,
    learned: NameIndex,
    limits: Limits,
    variants: np.ndarray,
) -> np.ndarray:
    """Rows of (start, end, key among the names, key among the learned, two misspelt keys).

    Every word gets a row. A span grows for as long as it, or a respelling, may begin a name.
    """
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
                    if limits.misspelt and tokens[start].words:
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
    count = _add_whole(out, count, mention, learned, span[3], limit, LEARNED, needs)
    count = _add_whole(out, count, mention, names, span[2], limit, 0, needs)
    if needs == EXACT or idle >= IDLE_FOR_PARTS:
        return count
    single, matched = mention.end == mention.start + 1, count > mention.first
    if not loose:
        acronym = single and (first.upper or first.words > 1 or not (cased or first.names > 50))
        count = _add_parts(out, count, mention, names, span[2], limits.partial, 0, acronym)
    if not (single and matched) and not (loose and mention.words < 3):
        for found in span[4:]:
            count = _add_whole(out, count, mention, names, found, limits.misspelt, MISSPELT, 0)
            if single and not first.names:
                count = _add_parts(
                    out, count, mention, names, found, limits.misspelt, MISSPELT, False
                )
    return count


@kernel
def _add_whole(
    out: np.ndarray,
    count: int,
    mention: Mention,
    index: NameIndex,
    found: int,
    limit: int,
    way: int,
    needs: int,
) -> int:
    """Add a key's first `limit` entities, and a few more whose name is written just so."""
    if found < 0:
        return count
    start, full = index.keys[found].start, count + limit
    for posting in index.postings[start : start + min(index.keys[found].whole, 8 * limit)]:
        ways = way if way & (LEARNED | INDIRECT) else 1 << posting.match
        ways |= EXACT * (posting.spelling == mention.spelling)
        ways |= SAME_WORDS * (posting.words == mention.words)
        if ways & needs != needs and not ways & EXACT:
            continue
        spare = 2 if ways & EXACT and ways & 1 << Match.NAME.value else 0
        row = _find_row(out, count, mention, posting.node)
        if row < full + spare:
            count = max(count, row + 1)
            out[row].ways |= ways
            out[row].coverage = max(out[row].coverage, min(mention.words / posting.words, 1))
            if way == LEARNED:
                out[row].learned += posting.count
            elif not way & (EARLIER | LATER):
                out[row].count += posting.count
    return count


@kernel
def _add_parts(
    out: np.ndarray,
    count: int,
    mention: Mention,
    index: NameIndex,
    found: int,
    limit: int,
    way: int,
    acronym: bool,
) -> int:
    if found < 0:
        return count
    full = count + limit
    start = index.keys[found].start + index.keys[found].whole
    for posting in index.postings[start : index.keys[found + 1].start]:
        if acronym or posting.match != Match.ACRONYM.value:
            row = _find_row(out, count, mention, posting.node)
            if row < full:
                count = max(count, row + 1)
                out[row].ways |= way | 1 << posting.match
                out[row].coverage = max(out[row].coverage, min(mention.words / posting.words, 1))
    return count


@kernel
def _find_row(out: np.ndarray, count: int, mention: Mention, node: int) -> int:
    """The mention's row for a node. If it has none, a blank one is made ready at `count`."""
    for row in range(mention.first, count):
        if out[row].node == node:
            return row
    blank = out[count]
    blank.start, blank.end, blank.node = mention.start, mention.end, node
    blank.ways = blank.count = blank.learned = blank.coverage = 0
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
    count = _add_whole(out, count, mention, learned, span[3], 3, way, 0)
    return _add_whole(out, count, mention, names, span[2], 3, way, 0)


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
                count = _add_whole(out, count, mention, index, found, 2, EMBEDDED, 0)
            for row in range(before, count):
                out[row].coverage = size / length
            if count > before:
                break
    return count
