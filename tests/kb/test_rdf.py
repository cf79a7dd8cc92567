import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_mmrn.errors import MmrnError
from spacy_mmrn.kb import rdf
from spacy_mmrn.kb.build import RdfOptions, build_kb, from_rows
from tests.kb.reading import aliases, content, entities, facts

TURTLE = """\ufeff@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
:Q1 a :C1 ; rdfs:label "Wien"@de, "Vienna"@en-GB ; skos:altLabel "Vindobona", "Vienne"@fr ;
    rdfs:comment "a city"@en ; :area "414.60"^^xsd:double ; :zip "1010" ;
    :P1 [ :holder :Ada_King ; :since "1950"^^xsd:gYear ] .
:C1 rdfs:label "city"@en . :P1 rdfs:label "mayor"@en .
"""
EX = "http://example.org/"


@pytest.fixture
def turtle(tmp_path):
    (tmp_path / "graph.ttl.gz").write_bytes(gzip.compress(TURTLE.encode()))
    return tmp_path / "graph.ttl.gz"


def test_labels_types_languages_literals_and_blank_nodes(turtle):
    kb = build_kb(turtle)
    (mediator,) = (id for id, (name, _, _) in entities(kb).items() if not name)
    assert entities(kb) == {
        f"{EX}Q1": ("Vienna", "a city", {f"{EX}C1"}),
        f"{EX}Ada_King": ("Ada King", "", set()),
        mediator: ("", "", set()),
    }
    assert aliases(kb) == {("Vindobona", f"{EX}Q1")}
    assert {fact[2:] for fact in facts(kb)} >= {
        ("414.6", "NUMBER"),
        ("1010", "TEXT"),
        ("1950", "DATE"),
    }
    assert (list(kb.type_names), kb.relation_names[kb.relation(f"{EX}P1")]) == (["city"], "mayor")
    assert str(rdf.node_term(kb, kb.literal(414.6))) == f'"414.60"^^<{rdf.XSD}double>'
    assert str(rdf.node_term(kb, kb.node(f"{EX}Q1"))) == f"<{EX}Q1>"


def test_another_language_and_chosen_relations(turtle):
    kb = build_kb(turtle, rdf=RdfOptions(language="de", relations=[f"{EX}zip"]))
    assert entities(kb)[f"{EX}Q1"][0] == "Wien"
    assert list(kb.relation_ids) == [f"{EX}zip"]


def test_blank_nodes_of_two_files_stay_apart(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.nt").write_text(f"<{EX}{name}> <{EX}r> _:x .\n")
    assert build_kb(tmp_path).n_entities == 4


def test_a_bad_line_is_named_and_can_be_skipped(tmp_path):
    (tmp_path / "g.nt").write_text(
        f"<{EX}a> <{EX}r> <{EX}b> .\n<{EX}a> oops .\n<{EX}b> <{EX}r> <{EX}c> .\n"
    )
    with pytest.raises(MmrnError, match=r"g\.nt, line 2"):
        build_kb(tmp_path)
    assert build_kb(tmp_path, skip_bad_rows=True).n_triples == 2


@settings(max_examples=20)
@given(*[st.text(min_size=1).filter(str.strip)] * 3, st.sampled_from([".nt", ".ttl.gz"]))
def test_the_export_reads_back_whatever_the_text(tmp_path_factory, id, name, relation, suffix):
    triples = [
        (f"e{id}", relation, "m", "id"),
        ("m", "says", name, "text"),
        ("m", "on", "1950-3", "date"),
    ]
    kb = from_rows([(f"e{id}", name, "thing", name), ("m", "")], triples, [(f"{name}!", f"e{id}")])
    path = tmp_path_factory.mktemp("rdf") / f"kb{suffix}"
    rdf.export(kb, path)
    assert content(build_kb(path)) == content(kb)
