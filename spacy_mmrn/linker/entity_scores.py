"""Judging links where a line lists its `entities` and gives no offsets."""

import math
from collections import Counter
from collections.abc import Iterable

from spacy.tokens import Doc, Span
from spacy.training import Example

from ..corpus import NIL, supervision
from ..evaluation.verdicts import f_score
from ..kb.store import KnowledgeBase
from .alignment import listed_nodes


def links_of(doc: Doc) -> list[Span]:
    return [entity for entity in doc.ents if entity.kb_id_ not in ("", NIL)]


def has_only_entities(example: Example) -> bool:
    labels = supervision(example)
    return labels.entities is not None and labels.links is None


def judge_by_entities(example: Example, kb: KnowledgeBase) -> list[tuple[Span, bool]]:
    """Whether each link's entity is listed. A partial list can't show that any link is wrong."""
    if not has_only_entities(example) or (labels := supervision(example)).partial:
        return []
    nodes = listed_nodes(kb, labels)
    return [(link, kb.node(link.kb_id_) in nodes) for link in links_of(example.predicted)]


def score_entity_lists(examples: Iterable[Example], kb: KnowledgeBase) -> float | None:
    """The F1 of each document's linked entities against its list.

    Partial lists scale precision down by an unknown factor. So there it is the geometric mean of
    precision and recall, which ranks models the same whatever that factor is.
    """
    counts: Counter[str] = Counter()
    for example in filter(has_only_entities, examples):
        labels = supervision(example)
        linked = {kb.node(link.kb_id_) for link in links_of(example.predicted)}
        listed = {tuple(kb.find_entities(entity)) or entity for entity in labels.entities or ()}
        right = sum(not linked.isdisjoint(nodes) for nodes in listed)
        counts.update(right=right, linked=len(linked), listed=len(listed), partial=labels.partial)
    if not counts:
        return None
    precision, recall = (counts["right"] / max(counts[name], 1) for name in ("linked", "listed"))
    return math.sqrt(precision * recall) if counts["partial"] else f_score(precision, recall)
