"""Against a real server, which the test starts on loopback."""

import random
import shutil
import socket
import subprocess

import numpy as np
import pytest

from spacy_mmrn.kb import rdf
from spacy_mmrn.kb.build import EndpointOptions, RdfOptions, build_kb
from spacy_mmrn.kb.literals import normalise
from spacy_mmrn.kb.sources.endpoint import Endpoint
from spacy_mmrn.kb.sparql import to_sparql
from spacy_mmrn.kb.steps import Op
from spacy_mmrn.kbqa.questions import Links, Questions
from spacy_mmrn.kbqa.reporting import write_steps
from spacy_mmrn.kbqa.schema import Schema
from tests.kb.reading import entities, facts
from tests.kbqa.test_sparql import NLP, QUESTION, random_query

pytestmark = pytest.mark.skipif(
    not (shutil.which("virtuoso-t") and shutil.which("isql-vt")), reason="needs Virtuoso"
)
EX = "http://example.org/"
OPTIONS = EndpointOptions(graphs=[f"{EX}graph"], retries=0)
SETTINGS = """[Database]
DatabaseFile = kb.db
[Parameters]
ServerPort = 127.0.0.1:{}
DisableUnixSocket = 1
DirsAllowed = .
NumberOfBuffers = 4000
[HTTPServer]
ServerPort = 127.0.0.1:{}
ServerThreads = 4
[SPARQL]
ResultSetMaxRows = 5000
"""
TURTLE = f"""@prefix : <{EX}> . @prefix xsd: <{rdf.XSD}> .
:vienna a :City ; <{rdf.LABEL}> "Vienna"@en, "Wien"@de ; :area 414.6 ; :motto "Grüß \\"Gott\\""@de ;
    :mayor [ :holder :ada ; :since "1950-03-07"^^xsd:date ] .
:graz a :City ; :area 127 ; :near :vienna ; :mayor [ :holder :bo ; :since "2011-01-01"^^xsd:date ] .
:e0 :height "8848.861"^^xsd:float, "1234567.891"^^xsd:double ; :tall true .
""" + "".join(f":e{n} :next :e{n + 1} .\n" for n in range(12_000))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The endpoint's address, and the file that it holds."""
    folder = tmp_path_factory.mktemp("virtuoso")
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        sql, http = one.getsockname()[1], two.getsockname()[1]
    (folder / "virtuoso.ini").write_text(SETTINGS.format(sql, http))
    (folder / "graph.ttl").write_text(TURTLE, encoding="utf-8")
    command = ["virtuoso-t", "+foreground", "+configfile", "virtuoso.ini"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("Server online" in line and "HTTP" not in line for line in server.stderr)
            load = f"exec=DB.DBA.TTLP(file_to_string_output('graph.ttl'), '', '{EX}graph');"
            subprocess.run(
                ["isql-vt", f"127.0.0.1:{sql}", "dba", "dba", load], check=True, timeout=60
            )
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("no_proxy", "127.0.0.1")
                yield f"http://127.0.0.1:{http}/sparql", folder / "graph.ttl"
        finally:
            server.kill()


def named_facts(kb):
    return {tuple("_" if part.startswith("_:") else part for part in fact) for fact in facts(kb)}


def test_the_whole_graph_is_that_of_the_file(served):
    url, file = served
    kb = build_kb(url, endpoint=OPTIONS)
    assert named_facts(kb) == named_facts(build_kb(file))
    assert kb.n_entities == 12_007


def test_chosen_relations_behind_a_password(served, monkeypatch):
    monkeypatch.setenv("MMRN_SPARQL_USER", "dba")
    monkeypatch.setenv("MMRN_SPARQL_PASSWORD", "dba")
    kb = build_kb(f"{served[0]}-auth", endpoint=OPTIONS, rdf=RdfOptions(relations=[f"{EX}area"]))
    assert (entities(kb)[f"{EX}vienna"], kb.n_triples) == (("Vienna", "", {f"{EX}City"}), 2)


def test_sorted_paging_passes_the_servers_sorting_limit(served, monkeypatch):
    monkeypatch.setattr(Endpoint, "_by_offset", lambda *_: iter([[]]))
    assert build_kb(served[0], endpoint=OPTIONS).n_triples == 12_013


def test_emitted_queries_run_on_the_endpoint(served):
    kb, endpoint = build_kb(served[0], endpoint=OPTIONS), Endpoint(served[0], OPTIONS)
    schema, rng, checked = Schema(kb, NLP.vocab, []), random.Random(0), 0
    nodes = np.array([kb.node(EX + name) for name in ("vienna", "graz", "ada", "bo")])
    links = Links(np.zeros(4, int), np.arange(4), np.arange(1, 5), nodes, np.ones(4))
    questions = Questions([NLP(QUESTION)], links, schema)
    for _ in range(150):
        moves, answers = random_query(questions, rng)
        if len(moves) > 1:
            steps = write_steps(schema, moves)
            expected = (
                [len(answers)] if steps[-1].op == Op.COUNT else kb.ids.take(np.array(answers, int))
            )
            terms = [term for row in endpoint.select(to_sparql(steps)) for term in row.values()]
            found = [getattr(term, "text", term) for term in terms]
            assert sorted(map(normalise, found)) == sorted(map(normalise, expected)), to_sparql(
                steps
            )
            checked += bool(answers)
    assert checked > 50
