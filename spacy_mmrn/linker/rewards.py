"""What a link is worth, given linked spans or only a document's entities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from spacy.tokens import Span
from spacy.training import Example

from ..arrays import Floats
from ..corpus import NIL, UNLABELLED, Supervision
from ..kb.store import KnowledgeBase
from ..learning import Reward, rewards
from ..search import Paths
from .alignment import Alignment, listed_nodes
from .gold import on_tokens
from .space import LinkSpace

# F1 peaks when links are made down to a chance of about F1 / 2, so a miss costs more than an error.
RIGHT, WRONG = 1.0, -0.5
OVERLAP_SHARE = 0.6  # under 1, so that the parts of a mention never earn what it does
NO_NODE = -1


@dataclass(frozen=True)
class LinkingBatch:
    """What a reward is made from. `space.by_action` lays out a value for each link."""

    examples: Sequence[Example]
    labels: Sequence[Supervision]
    kb: KnowledgeBase
    space: LinkSpace
    rng: np.random.Generator
    presumed: float  # the share of a partial example's unmarked tokens taken as unlinked

    @property
    def feedback(self) -> list[Any]:
        return [labels.feedback for labels in self.labels]

    def analyses(self, paths: Paths) -> list[list[Span]]:
        """Each path's links."""
        space, (links, linking) = self.space, self.space.links_in(paths)
        analyses: list[list[Span]] = [[] for _ in range(len(paths))]
        columns = paths.owners[linking], space.starts[links], space.ends[links], space.nodes[links]
        for path, start, end, node in np.stack(columns, axis=1).tolist():
            item = paths.items[path]
            doc, first = self.examples[item].predicted, space.candidates.bounds[item]
            link = Span(doc, start - first, end - first, UNLABELLED, kb_id=self.kb.ids[node])
            analyses[path].append(link)
        return analyses

    def standard_reward(self) -> Reward:
        return reward_links(self)


@rewards.register("links")
def reward_links(batch: LinkingBatch) -> Reward:
    values = _from_spans(batch)
    _add_entities(batch, values)
    return Reward(immediate=batch.space.by_action(values))


def _from_spans(batch: LinkingBatch) -> Floats:
    space, bounds = batch.space, batch.space.candidates.bounds
    known = np.zeros(bounds[-1], bool)
    gold = np.full((bounds[-1], 3), NO_NODE)  # for each token, its link's start, end and node
    rejected = []
    for example, labels, first in zip(batch.examples, batch.labels, bounds.tolist(), strict=False):
        doc = example.predicted
        if labels.links is None and labels.entities is None and not labels.rejected:
            continue
        if labels.links is not None or labels.entities is not None:
            presumed = batch.rng.random(len(doc)) < batch.presumed
            known[first : first + len(doc)] = presumed | (not labels.partial)
        for start, end, id in on_tokens(doc, labels.spans or ()):
            tokens = slice(first + start, first + end)
            known[tokens] = id is not None or labels.links is None
            node = None if id in (None, NIL) else batch.kb.node(id or "")
            gold[tokens] = tokens.start, tokens.stop, NO_NODE if node is None else node
        for span in labels.rejected:
            rejected += [(first + s, first + e, id) for s, e, id in on_tokens(doc, [span])]
    starts, ends, nodes = space.starts, space.ends, space.nodes
    counted = np.concatenate([[0], np.cumsum(known)])
    values = np.where(counted[ends] > counted[starts], WRONG, 0.0).astype(np.float32)
    for token in (starts, ends - 1, (starts + ends - 1) // 2):
        gold_start, gold_end, node = gold[token].T
        shared = np.minimum(ends, gold_end) - np.maximum(starts, gold_start)
        overlap = shared / (np.maximum(ends, gold_end) - np.minimum(starts, gold_start))
        right = node == nodes
        values[right] = RIGHT * np.where(overlap == 1, 1, OVERLAP_SHARE * overlap)[right]
    for start, end, id in rejected:
        same = True if id is None else nodes == batch.kb.node(id)
        values[(starts == start) & (ends == end) & same] = WRONG
    return values


def _add_entities(batch: LinkingBatch, values: Floats) -> None:
    """With no offsets, an entity's likely mentions are its links, and its other matches may be."""
    nodes = [listed_nodes(batch.kb, labels) for labels in batch.labels]
    if any(nodes):
        listed, likely, _ = (
            m[batch.space.rows] for m in Alignment.of(batch.space.candidates, nodes)
        )
        values[listed] = np.maximum(values, RIGHT * likely)[listed]
