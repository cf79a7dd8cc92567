"""Against a real server, which the test starts on loopback."""

import shutil
import socket
import subprocess

import pytest

from spacy_mmrn.kb import rdf
from spacy_mmrn.kb.build import EndpointOptions, RdfOptions, build_kb
from spacy_mmrn.kb.sources.endpoint import Endpoint
from tests.kb.reading import entities, facts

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
    assert kb.n_entities == 12_004


def test_chosen_relations_behind_a_password(served, monkeypatch):
    monkeypatch.setenv("MMRN_SPARQL_USER", "dba")
    monkeypatch.setenv("MMRN_SPARQL_PASSWORD", "dba")
    kb = build_kb(f"{served[0]}-auth", endpoint=OPTIONS, rdf=RdfOptions(relations=[f"{EX}area"]))
    assert entities(kb) == {f"{EX}vienna": ("Vienna", "", {f"{EX}City"})}


def test_sorted_paging_passes_the_servers_sorting_limit(served, monkeypatch):
    monkeypatch.setattr(Endpoint, "_by_offset", lambda *_: iter([[]]))
    assert build_kb(served[0], endpoint=OPTIONS).n_triples == 12_005
