"""A knowledge base as RDF. The export and the SPARQL that is emitted use these same terms."""

from collections.abc import Iterator
from urllib.parse import quote

import pyoxigraph as ox

from ..errors import InputError
from ..files import AnyPath, atomic_output, format_suffix
from .literals import Kind
from .store import KnowledgeBase

BASE = "urn:mmrn:"
BLANK = "_:"
XSD = "http://www.w3.org/2001/XMLSchema#"
TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
COMMENT = "http://www.w3.org/2000/01/rdf-schema#comment"
ALT_LABEL = "http://www.w3.org/2004/02/skos/core#altLabel"
FORMATS = {".nt": ox.RdfFormat.N_TRIPLES, ".ttl": ox.RdfFormat.TURTLE}
_DATE_TYPES = {4: "gYear", 7: "gYearMonth", 10: "date", 19: "dateTime"}  # by the text's length


def _iri(kb: KnowledgeBase, role: str, id: str) -> ox.NamedNode:
    """The id itself if the source was RDF; else one made from it."""
    if kb.meta["rdf"] is not None:
        try:
            return ox.NamedNode(id)
        except ValueError:  # a blank node, or an entity that was added later
            pass
    return ox.NamedNode(f"{BASE}{role}:{quote(id, safe='/:')}")


def relation_term(kb: KnowledgeBase, relation: int) -> ox.NamedNode:
    return _iri(kb, "relation", kb.relation_ids[relation])


def type_term(kb: KnowledgeBase, type: int) -> ox.NamedNode:
    return _iri(kb, "type", kb.type_ids[type])


def type_predicate(kb: KnowledgeBase) -> ox.NamedNode:
    return ox.NamedNode((kb.meta["rdf"] or {}).get("type", TYPE))


def name_predicate(kb: KnowledgeBase) -> ox.NamedNode | None:
    """What every entity has and no mediator has; None where the mediators are blank nodes."""
    label = (kb.meta["rdf"] or {}).get("label", LABEL)
    return ox.NamedNode(label) if label else None


def _resource(kb: KnowledgeBase, node: int) -> ox.NamedNode | ox.BlankNode:
    if kb.kinds[node] == Kind.MEDIATOR and name_predicate(kb) is None:
        return ox.BlankNode(f"b{node}")
    return _iri(kb, "entity", kb.ids[node])


def node_term(kb: KnowledgeBase, node: int) -> ox.NamedNode | ox.BlankNode | ox.Literal:
    if node < kb.n_entities:
        return _resource(kb, node)
    if written := kb.literal_terms[node - kb.n_entities]:
        return _written_term(written)
    return literal_term(Kind(kb.kinds[node]), kb.ids[node])


def sparql_term(kb: KnowledgeBase, node: int) -> str:
    """The node's term; or, in braces, all of a literal that the source wrote in several ways."""
    term = str(node_term(kb, node))
    others = map(_written_term, kb.other_terms(node) if node >= kb.n_entities else ())
    terms = " ".join([term, *map(str, others)])
    return term if terms == term else f"{{ {terms} }}"


def _written_term(written: str) -> ox.Literal:
    """As an RDF source wrote it: the text, ^^, and then a datatype or @ and a language."""
    text, _, suffix = written.rpartition("^^")
    if suffix.startswith("@"):
        return ox.Literal(text, language=suffix[1:])
    return ox.Literal(text, datatype=ox.NamedNode(suffix))


def literal_term(kind: Kind, text: str) -> ox.Literal:
    """The term for a literal's canonical text."""
    if kind is Kind.DATE:
        return ox.Literal(text, datatype=ox.NamedNode(XSD + _DATE_TYPES[len(text)]))
    if kind is Kind.NUMBER:
        whole, _, fraction = text.lstrip("-").partition(".")
        datatype = "decimal" if fraction else "integer"
        if max(len(whole), len(fraction)) > 18:  # all that a SPARQL engine must hold exactly
            datatype = "double"
        return ox.Literal(text, datatype=ox.NamedNode(XSD + datatype))
    return ox.Literal(text)


def triples(kb: KnowledgeBase) -> Iterator[ox.Triple]:
    label, comment, alt_label = map(ox.NamedNode, (LABEL, COMMENT, ALT_LABEL))
    is_a, named = type_predicate(kb), name_predicate(kb) or label
    relations = [relation_term(kb, relation) for relation in range(len(kb.relation_ids))]
    types = [type_term(kb, type) for type in range(len(kb.type_ids))]
    for node in range(kb.n_entities):
        subject = _resource(kb, node)
        for predicate, text in ((named, kb.names[node]), (comment, kb.descriptions[node])):
            if text:
                yield ox.Triple(subject, predicate, ox.Literal(text))
        for type in kb.types_of(node).tolist():
            yield ox.Triple(subject, is_a, types[type])
        edges = slice(kb.offsets[node], kb.offsets[node + 1])
        for edge, target in zip(
            kb.relations[edges].tolist(), kb.targets[edges].tolist(), strict=True
        ):
            if edge % 2 == 0:
                yield ox.Triple(subject, relations[edge // 2], node_term(kb, target))
    for alias, node in zip(kb.aliases, kb.alias_nodes.tolist(), strict=True):
        yield ox.Triple(_resource(kb, node), alt_label, ox.Literal(alias))
    for terms, ids, names in (
        (relations, kb.relation_ids, kb.relation_names),
        (types, kb.type_ids, kb.type_names),
    ):
        for term, id, name in zip(terms, ids, names, strict=True):
            if name != id and kb.node(id) is None:
                yield ox.Triple(term, label, ox.Literal(name))


def export(kb: KnowledgeBase, path: AnyPath) -> None:
    """Write N-Triples (.nt) or Turtle (.ttl), plain or compressed."""
    if format_suffix(path) not in FORMATS:
        raise InputError("RDF is written to a .nt or .ttl file, optionally .gz or .xz", path)
    with atomic_output(path) as stream:
        ox.serialize(triples(kb), stream, FORMATS[format_suffix(path)])
