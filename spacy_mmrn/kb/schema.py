"""A knowledge base's types and relations, for a user to check against what they meant."""

import numpy as np
from wasabi import table

from .literals import Kind
from .store import KnowledgeBase

SHOWN = 40


def describe(kb: KnowledgeBase) -> str:
    counts = np.bincount(kb.kinds, minlength=len(Kind))
    parts = [
        f"{counts[Kind.ENTITY]:,} entities, {counts[Kind.MEDIATOR]:,} mediators, "
        f"{len(kb) - kb.n_entities:,} values, {kb.n_triples:,} triples, {len(kb.aliases):,} aliases"
    ]
    sizes = np.diff(kb.member_offsets)
    types = [
        (kb.type_ids[type], f"{sizes[type]:,}", *_example(kb, type)) for type in _largest(sizes)
    ]
    parts += _section(types, ("type", "entities", "example id", "its name"), len(sizes))
    sizes, relations = kb.relation_kinds.sum(axis=1), []
    for relation in _largest(sizes):
        edge = np.argmax(kb.relations == 2 * relation)
        subject = np.searchsorted(kb.offsets, edge, "right") - 1
        kinds = ", ".join(kind.name.lower() for kind in Kind if kb.relation_kinds[relation, kind])
        example = f"{_show(kb, subject)} -> {_show(kb, kb.targets[edge])}"
        relations.append((kb.relation_ids[relation], f"{sizes[relation]:,}", kinds, example))
    parts += _section(relations, ("relation", "triples", "objects", "example"), len(sizes))
    return "\n".join(parts)


def _largest(sizes: np.ndarray) -> list[int]:
    return [row for row in np.argsort(-sizes, kind="stable")[:SHOWN].tolist() if sizes[row]]


def _example(kb: KnowledgeBase, type: int) -> tuple[str, str]:
    node = kb.members[kb.member_offsets[type]]
    return kb.ids[node], _show(kb, node) if kb.names[node] else "(a mediator)"


def _show(kb: KnowledgeBase, node: int | np.integer) -> str:
    text = " ".join((kb.names[int(node)] or kb.ids[int(node)]).split())
    return text if len(text) <= 30 else f"{text[:27]}..."


def _section(rows: list, header: tuple[str, ...], total: int) -> list[str]:
    if not rows:
        return []
    text = table(rows, header=header, divider=True, max_col=80)
    more = [f"and {total - len(rows):,} more"] if total > len(rows) else []
    return [*(line.rstrip() for line in text.rstrip().split("\n")), *more]
