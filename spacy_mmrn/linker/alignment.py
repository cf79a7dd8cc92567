"""Where a document's `entities`, which have no offsets, are likely to stand in it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from spacy.training import Example

from ..arrays import Bools, Ints, group_maxima
from ..corpus import Supervision, supervision
from ..kb.store import KnowledgeBase
from .candidates import CandidateFinder, Candidates
from .gold import Marked, on_tokens
from .space import LinkSpace


def listed_nodes(kb: KnowledgeBase, labels: Supervision) -> set[int]:
    """What a line's `entities` may stand for, unless its spans say all that there is to say."""
    if labels.links is not None and not labels.partial:
        return set()
    return {node for entity in labels.entities or () for node in kb.find_entities(entity)}


class Alignment(NamedTuple):
    """Masks over a batch's candidates."""

    listed: Bools  # its entity is one of its document's
    likely: Bools  # and it is that entity's mention
    plain: Bools  # and it gives a whole name, or shortens a longer mention

    @classmethod
    def of(cls, candidates: Candidates, nodes: Sequence[set[int]]) -> Alignment:
        keys = candidates.docs << 32 | candidates.nodes
        listed = np.isin(keys, [doc << 32 | node for doc, own in enumerate(nodes) for node in own])
        feature, of_mention = candidates.feature, candidates.mention_feature
        whole = sum(map(feature, ("name", "alias", "unqualified", "learned"))) > 0
        is_cased = (feature("name_capitals") > 0) & (of_mention("document_capitals") > 0)
        fits = (of_mention("capitals") > 0) | ~is_cased
        shortens = (feature("earlier") + feature("later") > 0) & (of_mention("stop_words") < 1)
        padded, trimmed = _padded(candidates, listed & whole)
        stands_alone = (of_mention("enclosed") == 0) | trimmed
        plain = listed & fits & (whole | shortens) & stands_alone & ~padded
        # An entity with no plain mention has its best matches, such as they are.
        evidence = feature("coverage") + feature("name") + feature("count_share")
        quality = np.where(listed & ~padded, 4 * plain + 2 * (whole & fits) + evidence, 0)
        best = group_maxima(np.unique(keys, return_inverse=True)[1], quality)
        is_best = (quality > 0) & (quality == best)
        rows = np.flatnonzero(plain | (is_best & (fits | whole)))
        space = LinkSpace.free(candidates, rows)
        worth = (space.ends - space.starts) ** 2 * quality[rows]
        chosen = rows[space.links_in(space.lattice(worth.astype(np.float32)).best())[0]]
        # Other entities that fit the same words, and none better, are likely too.
        likely = np.zeros(len(keys), bool)
        likely[chosen] = True
        is_unplaced = ~np.isin(keys[rows], keys[chosen]) & is_best[rows]
        likely[rows] |= is_unplaced & np.isin(
            candidates.mentions[rows], candidates.mentions[chosen]
        )
        return cls(listed, likely, plain & likely)


def _padded(candidates: Candidates, whole: Bools) -> tuple[Bools, Bools]:
    """Aliases with a token too many, as "the Netherlands", and the names inside them."""
    rows = np.flatnonzero(whole).tolist()
    starts, ends, nodes = candidates.starts, candidates.ends, candidates.nodes
    row_of = {(starts[row], ends[row], nodes[row]): row for row in rows}
    is_name, stop_words = candidates.feature("name"), candidates.mention_feature("stop_words")
    padded, trimmed = np.zeros((2, len(whole)), bool)
    for (start, end, node), row in row_of.items():
        for inner in map(row_of.get, [(start + 1, end, node), (start, end - 1, node)]):
            if inner is not None and (
                is_name[inner] > is_name[row] or stop_words[inner] < stop_words[row]
            ):
                padded[row] = trimmed[inner] = True
    return padded, trimmed


def marked_mentions(examples: Sequence[Example], finder: CandidateFinder) -> list[list[Marked]]:
    """Each example's spans, and the likely mentions of its `entities` that those leave out."""
    kb, labels = finder.kb, [supervision(example) for example in examples]
    marked = [
        on_tokens(eg.predicted, own.spans or ()) for eg, own in zip(examples, labels, strict=True)
    ]
    nodes = [listed_nodes(kb, own) for own in labels]
    if any(nodes):
        candidates = finder([example.predicted for example in examples])
        linked = [{span[:2] for span in spans if span.kb_id} for spans in marked]
        for doc, start, end, node in _located(candidates, Alignment.of(candidates, nodes).likely):
            if (start, end) not in linked[doc]:
                marked[doc].append(Marked(start, end, kb.ids[node]))
    return marked


def plain_mentions(
    candidates: Candidates, nodes: Sequence[set[int]]
) -> list[tuple[int, int, int, int]]:
    return _located(candidates, Alignment.of(candidates, nodes).plain)


def _located(candidates: Candidates, mask: Bools) -> list[tuple[int, int, int, int]]:
    """The document, the tokens in it, and the node of each candidate."""
    docs: Ints = candidates.docs[mask]
    firsts = candidates.bounds[docs]
    columns = docs, candidates.starts[mask] - firsts, candidates.ends[mask] - firsts
    return list(
        zip(*(column.tolist() for column in (*columns, candidates.nodes[mask])), strict=True)
    )
