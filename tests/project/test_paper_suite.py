"""Download, verification and conversion, against a server on the loopback interface."""

import hashlib
import io
import json
import lzma
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest

from scripts.common import SPLITS, Task, split_path
from scripts.paper import download, prepare, sources
from spacy_mmrn.corpus import GoldSpan, read_corpus
from spacy_mmrn.errors import InputError
from spacy_mmrn.kb.build import load_kb

WIKI = "http://dbpedia.org/resource"
TWEET = (
    f'1\t"http://t.co/Lee "Ada #Lee" met\tLee"\tAda Lee\t{WIKI}/A%C3%A9_(poet)\tLee\t{WIKI}/Lee\n'
)


def zipped_questions():
    def parse(*names):
        return {"Answers": [{"EntityName": name, "AnswerArgument": "1905"} for name in names]}

    question = {"QuestionId": "q", "RawQuestion": "who?", "Parses": [parse(), parse("Ada", None)]}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for split in ("train", "test"):
            archive.writestr(f"WebQSP.{split}.json", json.dumps({"Questions": [question] * 12}))
    return content.getvalue()


TINY = {
    "conll": b"Ada I-PER\nran O\n",
    "neel2014": TWEET.encode() * 10,
    "zip": zipped_questions(),
    "links": b"q\tthe capital\t0\t3\t/m/05l64\tOslo_(city)\t1.5\n",
    "nodes": b'node_id,node_attr\n0,ada\n1,m.0x\n2,oslo\n3,"poet, minor"\n',
    "edges": b"src,edge_attr,dst\n0,lived,1\n1,place,2\n0,common.topic.notable_types,3\n",
}


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def server(tmp_path):
    root, requests = tmp_path / "served", []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *args):
            requests.append(self.path)

    def serve(source, content):
        (root / source.address).parent.mkdir(parents=True, exist_ok=True)
        (root / source.address).write_bytes(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as httpd:
        Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        host = f"http://127.0.0.1:{httpd.server_port}"
        yield SimpleNamespace(host=host, serve=serve, requests=requests)
        httpd.shutdown()


@pytest.fixture
def convert(server, tmp_path, monkeypatch):
    """Serve some of a task's files, let them stand for all, and prepare the task."""

    def convert(task, contents, listing=None):
        graphs = [source for source in contents if source.name.endswith(".csv")]
        lines = "".join(
            f"{sha256(contents[s])}  {s.name.removeprefix('webqsp/')}\n" for s in graphs
        )
        monkeypatch.setattr(prepare, "sources", lambda task: list(contents))
        monkeypatch.setattr(prepare, "graph_sources", lambda: graphs)
        monkeypatch.setattr(prepare, "GRAPHS_SHA256", listing or sha256(lines.encode()))
        for source, content in contents.items():
            server.serve(source, content)
        prepare.from_downloads(task, tmp_path / "assets", server.host, tmp_path / "out")
        return {s: list(read_corpus(split_path(tmp_path / "out", task, s))) for s in SPLITS}

    return convert


def tiny_files(task):
    contents = ((s, next(TINY[k] for k in TINY if k in s.name)) for s in sources.sources(task)[:5])
    return {source._replace(sha256=sha256(content)): content for source, content in contents}


def test_conll_is_copied(convert):
    splits = convert(Task.NER, tiny_files(Task.NER))
    assert [records[0].text for records in splits.values()] == ["Ada ran"] * 3


def test_neel_mentions_are_placed_and_become_aliases(convert, tmp_path):
    splits = convert(Task.LINKER, tiny_files(Task.LINKER))
    assert [len(records) for records in splits.values()] == [9, 1, 10]
    spans = (GoldSpan(17, 25, None, "Aé_(poet)"), GoldSpan(31, 34, None, "Lee"))
    assert splits["test"][0].supervision.spans == spans
    kb = load_kb(tmp_path / "out" / "tables")
    assert kb.named("Ada Lee") == kb.named("Aé") == [kb.node("Aé_(poet)")]


def test_webqsp_answers_become_ids_of_the_merged_graph(convert, tmp_path):
    splits = convert(Task.KBQA, tiny_files(Task.KBQA))
    assert [len(records) for records in splits.values()] == [11, 1, 12]
    assert splits["test"][0].fields["answers"] == ["1905", "e0"]
    assert splits["test"][0].fields["meta"] == {"answer_sets": [[], ["1905", "e0"]]}
    kb = load_kb(tmp_path / "out" / "tables")
    assert (kb.names[kb.node("e0")], kb.names[kb.node("e3")], kb.n_triples) == ("ada", "", 3)
    assert kb.named("the capital") == kb.named("oslo") == [kb.node("e1")]


def test_graphs_must_match_the_full_hash(convert):
    with pytest.raises(InputError, match="differ from the published ones"):
        convert(Task.KBQA, tiny_files(Task.KBQA), listing="0" * 64)


def test_a_missing_or_corrupt_download_is_named_and_not_kept(server, tmp_path):
    source = sources.Source("corpus/a.txt", "repo/a", sha256(b"right"))
    fetch = partial(download.fetch, [source], tmp_path, server.host)
    with pytest.raises(InputError, match=r"a\.txt: is missing .*404"):
        fetch()
    server.serve(source, b"wrong")
    with pytest.raises(InputError, match=r"a\.txt: the download from .*repo/a is corrupt"):
        fetch()
    assert not list((tmp_path / "corpus").iterdir())


def test_only_a_damaged_file_is_fetched_again(server, tmp_path):
    files = [sources.Source(name, name, sha256(b"right")) for name in "ab"]
    for source in files:
        server.serve(source, b"right")
    download.fetch(files, tmp_path, server.host)
    (tmp_path / "b").write_text("wrong")
    download.fetch(files, tmp_path, server.host)
    assert sorted(server.requests) == ["/a", "/b", "/b"]
    assert (tmp_path / "b").read_text() == "right"


def test_prepared_data_is_unpacked_or_said_to_be_missing(tmp_path):
    (folder := tmp_path / "ner" / "conll2003").mkdir(parents=True)
    for split in SPLITS:
        with pytest.raises(InputError, match=rf"conll2003/{split}\.\*"):
            prepare.from_prepared(Task.NER, tmp_path, tmp_path / "out")
        (folder / f"{split}.txt.xz").write_bytes(lzma.compress(TINY["conll"]))
    prepare.from_prepared(Task.NER, tmp_path, tmp_path / "out")
    assert (tmp_path / "out" / "test.conll").read_bytes() == TINY["conll"]


def published_files(task, folder):
    """The published files of which there are copies, under their real hashes."""
    copies = (lzma.decompress(path.read_bytes()) for path in folder.rglob("*.xz"))
    by_hash = {sha256(content)[:8]: content for content in copies}
    return {s: by_hash[s.sha256[:8]] for s in sources.sources(task) if s.sha256[:8] in by_hash}


def test_published_conll_verifies(convert, shared_data):
    splits = convert(Task.NER, published_files(Task.NER, shared_data / "ner/conll2003"))
    assert [len(records) for records in splits.values()] == [946, 216, 231]


def test_published_neel_converts_to_the_prepared_spans(convert, shared_data):
    folder = shared_data / "linking/neel2014"
    for split, records in convert(
        Task.LINKER, published_files(Task.LINKER, folder / "raw")
    ).items():
        prepared = read_corpus(folder / f"{split}.jsonl.xz")
        assert [r.supervision for r in records] == [r.supervision for r in prepared]


def test_published_webqsp_converts_with_sample_graphs(convert, shared_data, tmp_path):
    raw = shared_data / "kbqa/webqsp/raw"
    listing = lzma.decompress((raw / "graphs/SHA256SUMS.xz").read_bytes())
    assert sha256(listing) == sources.GRAPHS_SHA256
    assert [s.sha256.encode() for s in sources.graph_sources()] == [
        line[:8] for line in listing.splitlines()
    ]
    splits = convert(Task.KBQA, published_files(Task.KBQA, raw))
    assert [len(records) for records in splits.values()] == [2848, 250, 1639]
    kb = load_kb(tmp_path / "out" / "tables")
    assert [kb.names[kb.node(id)] for id in splits["train"][0].fields["answers"]] == [
        "jaxon bieber"
    ]
