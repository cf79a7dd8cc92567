"""What a candidate generator returns, and the ways to add to it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..errors import MmrnError
from ..jit import kernel
from ..kb.names import Match, NameIndex
from ..kb.store import KnowledgeBase
from .words import Words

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


class Mention(NamedTuple):
    start: int
    end: int
    first: int  # its first row of the output
    spelling: np.uint64
    words: int


@kernel
def add_whole(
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
def add_parts(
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
def drop_fragments(proposals: np.ndarray) -> np.ndarray:
    """Drop a part of a name where the text has the whole of it, as "Ada" in "Ada Lovelace"."""
    reach = {0: 0}  # for each entity, where its last whole name ends
    count = ahead = 0
    for row in range(len(proposals)):
        while ahead < len(proposals) and proposals[ahead].start <= proposals[row].start:
            other = proposals[ahead]
            if other.ways & WHOLE and other.end > other.start + 1:
                node = int(other.node)
                reach[node] = max(reach.setdefault(node, 0), other.end)
            ahead += 1
        node = int(proposals[row].node)
        if proposals[row].ways & WHOLE or node not in reach or reach[node] < proposals[row].end:
            proposals[count] = proposals[row]
            count += 1
    return proposals[:count]
