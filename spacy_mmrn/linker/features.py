"""The mention-entity statistics that the scorer reads."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Ints
from ..jit import kernel
from ..kb.execution import lower_bound
from ..kb.hashing import HALF
from ..kb.names import find_key
from .proposals import INDIRECT, WAYS, WHOLE
from .usage import WRITTEN, find_usage
from .words import hash_span

ATTRIBUTES = 3  # numeric relations, such as a population or a number of inlinks

MENTION_FEATURES = (
    *("words", "one_word", "letters", "capitals", "upper", "digits", "stop_words", "punctuation"),
    *("capital_before", "capital_after", "tag", "opens_line", "document_capitals", "repeats"),
    *("seen", "linked", "link_rate", "mark_rate"),
    *("written_seen", "written_linked", "written_link_rate", "written_mark_rate"),
    *("whole_matches", "parts", "alias_count", "rarest_word", "enclosed", "crossed"),
)
# A measure of size is given as its logarithm, and again as its distance from the mention's best.
SIZES = (
    *("count", "learned_count", "popularity", "links", "degree", "out_degree", "shared_words"),
    *(f"attribute_{number}" for number in range(ATTRIBUTES)),
)
FEATURES = (
    *WAYS,
    *SIZES,
    *(f"{size}_gap" for size in SIZES),
    *("coverage", "count_share", "learned_share", "learned_rate", "alias_share"),
    *("typed", "profile_length", "name_capitals", "neighbour_agrees", "neighbour_differs"),
)
N_WAYS, N_SIZES = len(WAYS), len(SIZES)
N_FEATURES, N_MENTION_FEATURES = len(FEATURES), len(MENTION_FEATURES)
COUNT_AT, REST_AT = N_WAYS, N_WAYS + 2 * N_SIZES
SEEN_AT = MENTION_FEATURES.index("seen")


class Facts(NamedTuple):
    """The knowledge base's arrays that features come from."""

    offsets: np.ndarray
    relations: np.ndarray
    targets: np.ndarray
    values: np.ndarray
    type_offsets: np.ndarray
    name_offsets: np.ndarray
    name_data: np.ndarray
    popularity: np.ndarray
    out_degrees: np.ndarray
    profile_offsets: np.ndarray
    profile: np.ndarray
    attributes: np.ndarray  # forward relations, or -1
    degrees: bool


@kernel
def scaled(count: float) -> float:
    return np.log1p(np.float32(count)) / 3


@kernel
def _rarity(names: int) -> float:
    return 1 / (1 + 2 * scaled(names))


@kernel
def describe_mentions(
    tokens: np.ndarray,
    bounds: Ints,
    proposals: np.ndarray,
    cuts: Ints,
    keys: np.ndarray,
    key_directory: np.ndarray,
    usage: np.ndarray,
    directory: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each mention's features and key. Mention m has the proposals `cuts[m]:cuts[m + 1]`."""
    out = np.zeros((len(cuts) - 1, N_MENTION_FEATURES), np.float32)
    hashes, whole = np.empty(len(out), np.uint64), np.zeros(len(out), np.int64)
    # For each token, the earliest start and latest end of the whole names that cover it.
    reach = np.zeros((len(tokens), 2), np.int64)
    reach[:, 0] = len(tokens)
    docs, doc = np.empty(len(out), np.int64), 0
    repeats = {np.uint64(0): 0}
    for row in range(len(out)):
        start, end = proposals[cuts[row]].start, proposals[cuts[row]].end
        while start >= bounds[doc + 1]:
            doc += 1
        docs[row] = doc
        for proposal in proposals[cuts[row] : cuts[row + 1]]:
            whole[row] += proposal.ways & WHOLE != 0
        for at in range(start, end if whole[row] and tokens[start].words else start):
            reach[at, 0], reach[at, 1] = min(reach[at, 0], start), max(reach[at, 1], end)
        hashes[row] = hash_span(tokens, start, end)[0]
        in_doc = hashes[row] + np.uint64(docs[row])
        repeats[in_doc] = repeats.get(in_doc, 0) + 1
    capitals = np.zeros(len(tokens) + 1)
    for at in range(len(tokens)):
        capitals[at + 1] = capitals[at] + tokens[at].capital
    for row in range(len(out)):
        start, end = proposals[cuts[row]].start, proposals[cuts[row]].end
        first, last = bounds[docs[row]], bounds[docs[row] + 1]
        words = letters = upper = digits = stops = rarest = 0.0
        for token in tokens[start:end]:
            words += token.words > 0
            letters += token.length
            upper += token.upper
            digits += token.digit
            stops += token.stop
            rarest = max(rarest, _rarity(token.names) * (token.words > 0))
        size = max(words, 1.0)
        seen, marked, linked = find_usage(usage, directory, hashes[row])
        written = find_usage(usage, directory, hash_span(tokens, start, end)[1] ^ WRITTEN)
        found = find_key(keys, key_directory, hashes[row])
        near, far = max(first, start - 12), min(last, end + 12)
        features = (
            2 * scaled(words),
            1.0 * (words == 1),
            scaled(letters),
            (capitals[end] - capitals[start]) / size,
            upper / size,
            digits / size,
            stops / size,
            1.0 * (words < end - start),
            1.0 * (start > first and tokens[start - 1].capital),
            1.0 * (end < last and tokens[end].capital),
            1.0 * (tokens[start].tag or (start > first and tokens[start - 1].tag)),
            1.0 * (start == first or tokens[start - 1].line_break),
            (capitals[far] - capitals[near]) / (far - near),
            scaled(repeats[hashes[row] + np.uint64(docs[row])] - 1),
            scaled(seen),
            scaled(linked),
            linked / (seen + 0.5),
            marked / (seen + 0.5),
            scaled(written[0]),
            scaled(written[2]),
            written[2] / (written[0] + 0.5),
            written[1] / (written[0] + 0.5),
            scaled(whole[row]),
            scaled(keys[found].parts if found >= 0 else 0),
            scaled(keys[found].count if found >= 0 else 0.0),
            rarest,
            1.0 * (reach[end - 1, 0] < start or reach[start, 1] > end),
            1.0 * (reach[start, 0] < start or reach[end - 1, 1] > end),
        )
        for column in range(N_MENTION_FEATURES):
            out[row, column] = features[column]
    return out, hashes


@kernel
def describe_candidates(
    tokens: np.ndarray,
    bounds: Ints,
    proposals: np.ndarray,
    cuts: Ints,
    mentions: np.ndarray,
    links: np.ndarray,
    facts: Facts,
) -> np.ndarray:
    """Each proposal's features. `links` says how often training linked its entity."""
    out = np.zeros((len(proposals), N_FEATURES), np.float32)
    words, neighbours = {np.uint64(0): 0}, np.full((len(tokens), 2), -1)
    doc = -1
    for mention in range(len(cuts) - 1):
        first, last = cuts[mention], cuts[mention + 1]
        start, end = proposals[first].start, proposals[first].end
        if doc < 0 or start >= bounds[doc + 1]:
            while start >= bounds[doc + 1]:
                doc += 1
            _note_words(words, neighbours, tokens, bounds[doc], bounds[doc + 1])
        before, after = neighbours[start, 0], neighbours[end - 1, 1]
        counts = learned = 0.0
        for proposal in proposals[first:last]:
            counts += proposal.count * (proposal.ways & INDIRECT == 0)
            learned += proposal.learned
        seen = np.expm1(3 * mentions[mention, SEEN_AT])
        for row in range(first, last):
            proposal, node = proposals[row], proposals[row].node
            for way in range(N_WAYS):
                out[row, way] = proposal.ways >> way & 1
            shared, agrees = _compare_profile(words, tokens, proposal, before, after, facts)
            sizes = (
                np.float64(proposal.count),
                np.float64(proposal.learned),
                np.float64(facts.popularity[node]),
                np.float64(links[row]),
                np.float64(facts.offsets[node + 1] - facts.offsets[node]) * facts.degrees,
                np.float64(facts.out_degrees[node]) * facts.degrees,
                10 * shared,
            )
            for column in range(len(sizes)):
                out[row, COUNT_AT + column] = scaled(sizes[column])
            for column in range(len(facts.attributes)):
                value = _attribute(facts, node, facts.attributes[column])
                out[row, COUNT_AT + len(sizes) + column] = scaled(min(abs(value), 1e12)) / 2
            direct = proposal.count * (proposal.ways & INDIRECT == 0)
            rest = (
                np.float64(proposal.coverage),
                direct / (counts + 1),
                proposal.learned / (learned + 0.5),
                proposal.learned / (seen + 0.5),
                proposal.count / (facts.popularity[node] + proposal.count / 8 + 1),
                1.0 * (facts.type_offsets[node + 1] > facts.type_offsets[node]),
                scaled(facts.profile_offsets[node + 1] - facts.profile_offsets[node]),
                _name_capitals(facts, node),
                1.0 * agrees,
                1.0 * (max(before, after) >= 0 and not agrees),
            )
            for column in range(len(rest)):
                out[row, REST_AT + column] = rest[column]
        for column in range(COUNT_AT, COUNT_AT + N_SIZES):
            best = np.float32(0)
            for row in range(first, last):
                best = max(best, out[row, column])
            for row in range(first, last):
                out[row, column + N_SIZES] = best - out[row, column]
    return out


@kernel
def _note_words(words: dict, neighbours: Ints, tokens: np.ndarray, start: int, end: int) -> None:
    """Where each word first is, and the capitalised words before and after it anywhere."""
    words.clear()
    for at in range(start, end):
        if tokens[at].words and not tokens[at].stop:
            first = words.setdefault(tokens[at].key >> HALF, at)
            if _is_name(tokens[at]):
                if neighbours[first, 0] < 0 and at > start and _is_name(tokens[at - 1]):
                    neighbours[first, 0] = at - 1
                if neighbours[first, 1] < 0 and at + 1 < end and _is_name(tokens[at + 1]):
                    neighbours[first, 1] = at + 1
    for at in range(start, end):
        if tokens[at].words and not tokens[at].stop:
            first = words[tokens[at].key >> HALF]
            neighbours[at, 0], neighbours[at, 1] = neighbours[first, 0], neighbours[first, 1]


@kernel
def _is_name(token: Any) -> bool:
    return token.capital and not token.upper and not token.stop


@kernel
def _compare_profile(
    words: dict, tokens: np.ndarray, proposal: Any, before: int, after: int, facts: Facts
) -> tuple[float, bool]:
    """How much of an entity's name and description is in the text, apart from the mention's words.

    Also whether they hold a word that stands next to the mention somewhere, as a first name does.
    """
    node, shared, agrees = proposal.node, 0.0, False
    for word in facts.profile[facts.profile_offsets[node] : facts.profile_offsets[node + 1]]:
        own = False
        for at in range(proposal.start, proposal.end):
            own |= tokens[at].key >> HALF == word
        if not own and np.uint64(word) in words:
            shared += _rarity(tokens[words[np.uint64(word)]].names)
            agrees |= before >= 0 and tokens[before].key >> HALF == word
            agrees |= after >= 0 and tokens[after].key >> HALF == word
    return shared, agrees


@kernel
def _attribute(facts: Facts, node: int, relation: int) -> float:
    end = facts.offsets[node + 1]
    edge = lower_bound(facts.relations, facts.offsets[node], end, relation)
    if edge == end or facts.relations[edge] != relation:
        return 0.0
    value = facts.values[facts.targets[edge]]
    return 0.0 if np.isnan(value) else value


@kernel
def _name_capitals(facts: Facts, node: int) -> float:
    """The share of a name's later words that are capitalised, as a proper name's are."""
    words = capitals = 0
    for at in range(facts.name_offsets[node] + 1, facts.name_offsets[node + 1]):
        if facts.name_data[at - 1] == 32:
            words += 1
            capitals += 65 <= facts.name_data[at] <= 90
    return capitals / words if words else 0.5
