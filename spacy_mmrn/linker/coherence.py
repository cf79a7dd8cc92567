"""How a candidate fits the other links of its document, which a first pass has chosen."""

import numpy as np

from ..arrays import Ints
from ..jit import kernel
from .candidates import Candidates
from .features import Facts, scaled

COHERENCE_FEATURES = (
    *("linked_elsewhere", "linked_by_another_name", "name_linked_otherwise"),
    *("adjacent_links", "shared_neighbours", "shared_words", "other_links"),
)
N_COHERENCE_FEATURES = len(COHERENCE_FEATURES)
MAX_EDGES = 256  # of a hub, only these are compared
ITSELF, NEIGHBOUR, WORD, NAME = (kind << 33 for kind in range(4))


def describe_coherence(
    candidates: Candidates, rows: Ints, chosen: Ints, facts: Facts
) -> np.ndarray:
    """The features of `rows`, given the `chosen` rows. Both are in order."""
    keys = (candidates.keys[candidates.mentions] >> np.uint64(32)).astype(np.int64)
    table = np.stack(
        [candidates.docs, candidates.starts, candidates.ends, candidates.nodes, keys], 1
    )
    return _describe(table[rows], table[chosen], facts)


DOC, START, END, NODE, KEY = range(5)


@kernel
def _describe(rows: Ints, links: Ints, facts: Facts) -> np.ndarray:
    out = np.zeros((len(rows), N_COHERENCE_FEATURES), np.float32)
    holders = {0: (0, 0)}  # for each fact, two links that have it
    first = last = 0
    for at in range(len(rows)):
        row = rows[at]
        if at == 0 or row[DOC] != rows[at - 1, DOC]:
            holders.clear()
            while last < len(links) and links[last, DOC] < row[DOC]:
                last += 1
            first = last
            while last < len(links) and links[last, DOC] == row[DOC]:
                _note_link(holders, links, last, facts)
                last += 1
        node = row[NODE]
        if ITSELF + node in holders:
            for link in holders[ITSELF + node]:
                if _apart(links[link], row):
                    out[at, 0] = 1
                    out[at, 1] = max(out[at, 1], links[link, KEY] != row[KEY])
        out[at, 2] = _held(holders, NAME + row[KEY], links, row)
        adjacent, neighbours, words = _held(holders, NEIGHBOUR + node, links, row), 0.0, 0.0
        for target in _neighbours(facts, node):
            if np.isnan(facts.values[target]):  # sharing a number means nothing
                adjacent += _held(holders, ITSELF + target, links, row)
                if _held(holders, NEIGHBOUR + target, links, row):
                    neighbours += 1 / np.log(2 + facts.offsets[target + 1] - facts.offsets[target])
        profile = facts.profile[facts.profile_offsets[node] : facts.profile_offsets[node + 1]]
        for word in profile:
            words += _held(holders, WORD + word, links, row) / len(profile)
        out[at, 3], out[at, 4] = 2 * scaled(adjacent), 2 * scaled(neighbours)
        out[at, 5], out[at, 6] = words, scaled(min(last - first, 50))
    return out


@kernel
def _neighbours(facts: Facts, node: int) -> np.ndarray:
    start = facts.offsets[node]
    return facts.targets[start : min(facts.offsets[node + 1], start + MAX_EDGES)]


@kernel
def _note_link(holders: dict, links: Ints, link: int, facts: Facts) -> None:
    node = links[link, NODE]
    repeated = ITSELF + node in holders
    first, second = holders.setdefault(ITSELF + node, (link, link))
    if links[first, KEY] == links[second, KEY]:
        holders[ITSELF + node] = (first, link)
    _note(holders, NAME + links[link, KEY], links, link)
    if not repeated:
        for target in _neighbours(facts, node):
            _note(holders, NEIGHBOUR + target, links, link)
        for word in facts.profile[facts.profile_offsets[node] : facts.profile_offsets[node + 1]]:
            _note(holders, WORD + word, links, link)


@kernel
def _note(holders: dict, fact: int, links: Ints, link: int) -> None:
    first, second = holders.setdefault(fact, (link, link))
    if links[first, NODE] == links[second, NODE]:
        holders[fact] = (first, link)


@kernel
def _apart(link: Ints, row: Ints) -> bool:
    return link[END] <= row[START] or link[START] >= row[END]


@kernel
def _held(holders: dict, fact: int, links: Ints, row: Ints) -> float:
    """1 if a link elsewhere, to another entity, has the fact."""
    if fact in holders:
        for link in holders[fact]:
            if links[link, NODE] != row[NODE] and _apart(links[link], row):
                return 1.0
    return 0.0
