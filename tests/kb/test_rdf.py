import gzip

import pyoxigraph as ox
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_mmrn.errors import MmrnError
from spacy_mmrn.kb import rdf
from spacy_mmrn.kb.build import RdfOptions, build_kb, from_rows
from spacy_mmrn.kb.query import Step, Term
from spacy_mmrn.kb.sparql import to_sparql
from spacy_mmrn.kb.steps import Op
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


@pytest.fixture
def build(tmp_path):
    def build(turtle, *base, **options):
        (tmp_path / "g.ttl").write_text(TURTLE[1 : TURTLE.index(":Q1")] + turtle)
        return build_kb(*base, tmp_path / "g.ttl", **options)

    return build


@pytest.mark.parametrize(
    ("added", "name", "others"),
    [
        ('rdfs:comment "a city"', "Vienna", set()),
        ('rdfs:label "Wien"@de', "Vienna", set()),
        ('skos:altLabel "Wien"', "Vienna", {("Wien", f"{EX}Q1")}),
        ('rdfs:label "Wien"', "Wien", set()),
    ],
)
def test_only_a_label_in_the_language_renames(build, added, name, others):
    kb = build(f":Q1 {added} .", build(':Q1 rdfs:label "Vienna" .'))
    assert (kb.names[0], aliases(kb)) == (name, others)


def test_an_added_blank_node_is_no_earlier_one(build):
    kb = build(":a :r [] .", build(":a :r :b ."))
    assert build("[] :r :b .", kb).n_entities == kb.n_entities + 1


def test_a_day_month_or_year_may_have_a_zone(build):
    kb = build(
        ':a :r "2020-01-31+01:00"^^xsd:date, "2020-02+01:00"^^xsd:gYearMonth, '
        '"1950-05:00"^^xsd:gYear .'
    )
    assert {f[2] for f in facts(kb) if f[3] == "DATE"} == {"2020-01-31", "2020-02", "1950"}


def test_every_skipped_line_is_counted(tmp_path, caplog):
    (tmp_path / "g.nt").write_text(f"<{EX}a> <{EX}r> <{EX}b> .\n" + "oops .\n" * 9)
    build_kb(tmp_path, skip_bad_rows=True)
    assert "and 4 more" in caplog.text


@pytest.mark.parametrize("value", ["5", "Paris"])
def test_a_query_finds_a_literal_however_the_source_wrote_it(build, tmp_path, value):
    kb = build(':a a :T ; :r 5, "Paris"@en . :b a :T ; :r 5.0, "Paris"@fr .')
    kb, store = from_rows([("new", "New")], base=kb), ox.Store()
    store.load(path=tmp_path / "g.ttl")
    literal = Term(value, value, rdf.sparql_term(kb, kb.literal(value)))
    r, is_a, kind = (Term("", "", f"<{iri}>") for iri in (f"{EX}r", rdf.TYPE, f"{EX}T"))
    for steps in (
        [Step(Op.TOPIC, argument=literal), Step(Op.FOLLOW, r, backward=True)],
        [Step(Op.MEMBERS, is_a, argument=kind), Step(Op.HAS, r, argument=literal)],
    ):
        assert {row[0].value for row in store.query(to_sparql(steps))} == {f"{EX}a", f"{EX}b"}
