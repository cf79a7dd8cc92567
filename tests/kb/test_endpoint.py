"""Faults, against a mock server that pyoxigraph answers for."""

import base64
import json
import random
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pyoxigraph as ox
import pytest

from spacy_mmrn.errors import MmrnError
from spacy_mmrn.kb.build import EndpointOptions, RdfOptions, build_kb
from spacy_mmrn.kb.rdf import LABEL
from tests.kb.reading import entities, facts

EX = "http://example.org/"
QUICK = EndpointOptions(timeout=0.3, retries=2, pause=0)
PATIENT = EndpointOptions(retries=0)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock = self.server
        query = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["query"][0]
        mock.requests += 1
        fault = mock.faults.pop(0) if mock.faults else None
        if mock.authorization != self.headers["Authorization"]:
            return self.reply(401)
        offset = re.search(r"OFFSET (\d+)", query)
        if "ORDER BY" in query and offset and int(offset[1]) >= 10_000:
            return self.reply(500, b"Sorted TOP clause specifies more than 10000 rows")
        if fault == "stall":
            return mock.closing.wait(5)
        if isinstance(fault, int):
            return self.reply(fault, headers={"Location": "/elsewhere"})
        body = self.answer(query)
        if fault == "partial":
            return self.reply(200, body, {"X-SQL-State": "S1TAT"})
        if fault == "cut":
            return self.reply(200, body[:-20], {"Content-Length": len(body)})
        return self.reply(200, body[:-20] if fault == "cut silently" else body)

    def answer(self, query):
        mock = self.server
        if mock.shuffles:
            query = re.sub(r"OFFSET \d+", f"OFFSET {mock.random.randrange(20)}", query)
        results = json.loads(mock.store.query(query).serialize(format=ox.QueryResultsFormat.JSON))
        rows = results["results"]["bindings"]
        rows[:] = [row for row in rows if row.get("s", {}).get("value") != mock.hidden][: mock.cap]
        labels = {}
        for cell in (cell for row in rows for cell in row.values() if cell["type"] == "bnode"):
            cell["value"] = labels.setdefault(cell["value"], f"b{len(labels)}")
        return json.dumps(results).encode()

    def reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class Mock(ThreadingHTTPServer):
    cap, shuffles, hidden, authorization, requests = 10_000, False, "", None, 0

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/sparql"
        self.store, self.faults, self.random = ox.Store(), [], random.Random(0)
        self.closing = threading.Event()

    def load(self, turtle):
        self.store.load(f"@prefix : <{EX}> . {turtle}", ox.RdfFormat.TURTLE)

    def load_chain(self, size):
        self.load("".join(f":e{n} :next :e{n + 1} .\n" for n in range(size)))
        return {(f"{EX}e{n}", f"{EX}next", f"{EX}e{n + 1}", "ENTITY") for n in range(size)}


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_all_25000_rows_from_a_server_that_caps_results_and_sorted_offsets(mock):
    expected, mock.cap = mock.load_chain(25_000), 7000
    assert facts(build_kb(mock.url, endpoint=PATIENT)) == expected


def test_all_rows_from_a_server_whose_unsorted_pages_overlap(mock):
    expected, mock.cap, mock.shuffles = mock.load_chain(100), 30, True
    assert facts(build_kb(mock.url, endpoint=PATIENT)) == expected


def test_rows_that_go_missing_are_an_error(mock):
    mock.load_chain(10)
    mock.hidden = f"{EX}e3"
    with pytest.raises(MmrnError, match="counts 10 triples but gave 9"):
        build_kb(mock.url, endpoint=PATIENT)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("partial", "partial"),
        (206, "partial"),
        ("cut", "cut off"),
        ("cut silently", "cut off"),
        ("stall", "no whole reply"),
        (503, "503"),
    ],
)
def test_a_fault_is_retried_a_few_times_and_then_an_error(mock, fault, reason):
    expected, mock.faults = mock.load_chain(5), [None, fault]
    patient = EndpointOptions(timeout=2, retries=1, pause=0)
    assert facts(build_kb(mock.url, endpoint=patient)) == expected
    mock.faults, mock.requests = [fault] * 9, 0
    with pytest.raises(MmrnError, match=f"gave up after 3 tries.*{reason}"):
        build_kb(
            mock.url, endpoint=QUICK if fault == "stall" else EndpointOptions(retries=2, pause=0)
        )
    assert mock.requests <= 3


@pytest.mark.parametrize("status", [302, 400, 404])
def test_a_refusal_or_a_redirect_is_not_retried(mock, status):
    mock.faults = [status]
    with pytest.raises(MmrnError, match=f"answered {status}"):
        build_kb(mock.url)
    assert mock.requests == 1


def test_credentials_come_from_the_environment_and_are_not_saved(mock, monkeypatch):
    mock.load_chain(2)
    mock.authorization = f"Basic {base64.b64encode(b'ann:s3cret').decode()}"
    with pytest.raises(MmrnError, match="MMRN_SPARQL_USER"):
        build_kb(mock.url)
    with pytest.raises(MmrnError, match="out of the address") as raised:
        build_kb(mock.url.replace("//", "//ann:s3cret@"))
    monkeypatch.setenv("MMRN_SPARQL_USER", "ann")
    monkeypatch.setenv("MMRN_SPARQL_PASSWORD", "s3cret")
    assert b"s3cret" not in build_kb(mock.url).to_bytes() + str(raised.value).encode()
    monkeypatch.setenv("MMRN_SPARQL_TOKEN", "t0ken")
    mock.authorization = "Bearer t0ken"
    assert b"t0ken" not in build_kb(mock.url).to_bytes()


def test_blank_nodes_that_are_renamed_in_each_reply_must_fit_one(mock):
    mock.load(":a :r [ :s :b ] . :c :r [ :s :d ] .")
    assert build_kb(mock.url).n_entities == 6
    mock.cap = 2
    with pytest.raises(MmrnError, match="renames its blank nodes"):
        build_kb(mock.url)


def test_chosen_relations_bring_their_names_and_types(mock):
    mock.load(
        f':a :r :b ; :s :c ; a :T ; <{LABEL}> "Ann" . :c <{LABEL}> "C" . :T <{LABEL}> "Type" .'
    )
    kb = build_kb(mock.url, rdf=RdfOptions(relations=[f"{EX}r"]))
    assert entities(kb) == {f"{EX}a": ("Ann", "", {f"{EX}T"}), f"{EX}b": ("b", "", set())}
    assert list(kb.type_names) == ["Type"]


def test_a_password_is_sent_as_utf8(mock, monkeypatch):
    monkeypatch.setenv("MMRN_SPARQL_USER", "ann")
    monkeypatch.setenv("MMRN_SPARQL_PASSWORD", "5€")
    mock.authorization = f"Basic {base64.b64encode('ann:5€'.encode()).decode()}"
    assert mock.load_chain(2) == facts(build_kb(mock.url))


def test_a_token_is_not_replaced_by_a_netrc_login(mock, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login ann password other\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("MMRN_SPARQL_TOKEN", "t0ken")
    mock.authorization = "Bearer t0ken"
    assert mock.load_chain(2) == facts(build_kb(mock.url))


def test_blank_nodes_of_two_servers_stay_apart(mock):
    mock.load(":a :r [ :s :b ] .")
    assert build_kb(mock.url, f"{mock.url}2").n_entities == 4


def test_a_triple_term_is_left_out_as_from_a_file(mock):
    expected = mock.load_chain(1)
    mock.load(":e0 :says <<( :e0 :next :e1 )>> .")
    assert facts(build_kb(mock.url)) == expected
