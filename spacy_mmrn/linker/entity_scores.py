"""Judging links where a line lists its `entities` and gives no offsets."""

import math
from collections import Counter
from collections.abc import Iterable

from spacy.tokens import Doc, Span
from spacy.training import Example

from ..corpus import NIL, supervision
from ..evaluation.findings import Cases, Findings, Mistake, excerpt
from ..evaluation.verdicts import f_score
from ..extension import view_span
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


def entity_list_findings(cases: Cases, kb: KnowledgeBase) -> Findings:
    """Links to entities that a line doesn't list, and listed entities that have no link."""
    findings = Findings()
    for record, example in cases:
        if not has_only_entities(example):
            continue
        text = example.predicted.text
        for link, is_right in judge_by_entities(example, kb):
            confidence = view_span(link).confidence
            findings.note(confidence, is_right)
            if not is_right:
                context = excerpt(text, [(link.start_char, link.end_char)])
                found = [f"{link.text} → {link.kb_id_}"]
                findings.mistakes.append(
                    Mistake("Unlisted entity", record.place, context, [], found, confidence)
                )
        linked = {kb.node(link.kb_id_) for link in links_of(example.predicted)}
        listed = record.supervision.entities or ()
        if missed := [name for name in listed if linked.isdisjoint(kb.find_entities(name))]:
            findings.mistakes.append(
                Mistake("Missed entity", record.place, excerpt(text, ()), missed, [], None)
            )
    return findings
