"""A knowledge base's content as plain sets, for tests to compare."""

from spacy_mmrn.kb.literals import Kind


def facts(kb):
    return {
        (kb.ids[s], kb.relation_ids[r], kb.ids[o], Kind(kb.kinds[o]).name)
        for s, r, o in zip(*kb.triples(), strict=True)
    }


def entities(kb):
    return {
        kb.ids[n]: (kb.names[n], kb.descriptions[n], {kb.type_ids[t] for t in kb.types_of(n)})
        for n in range(kb.n_entities)
    }


def aliases(kb):
    return {(alias, kb.ids[node]) for alias, node in zip(kb.aliases, kb.alias_nodes, strict=True)}


def content(kb):
    return entities(kb), facts(kb), aliases(kb)
