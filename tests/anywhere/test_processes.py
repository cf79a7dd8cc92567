"""Many cores, and a server."""

import importlib.util
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
import spacy

from spacy_mmrn.corpus import Record, predictions
from spacy_mmrn.corpus.predictions import predict_lines
from spacy_mmrn.errors import InputError, MmrnError
from spacy_mmrn.workers import JOBS_AHEAD, map_in_processes

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")

KILLED_HALF_WAY = """
import itertools, sys, time
from spacy_mmrn.corpus import write_corpus
from spacy_mmrn.workers import map_in_processes

def work(number):
    if number == 50:
        print("half", flush=True)
    time.sleep(0.01)
    return {"text": "word " * 10_000}

write_corpus(sys.argv[1], map_in_processes(work, itertools.count(), 2))
"""


def test_two_processes_give_the_lines_of_one(saved_pipeline):
    folder, texts = saved_pipeline
    nlp, records = spacy.load(folder), list(map(Record, texts))
    serial = list(predict_lines(nlp, records, batch_size=4))
    assert any(line["answers"] for line in serial)
    assert list(predict_lines(nlp, records, n_process=2, batch_size=4)) == serial


@linux_only
def test_workers_map_the_same_knowledge_base(saved_pipeline):
    kb = spacy.load(saved_pipeline[0]).get_pipe("mmrn_kb").kb

    def source_of_edges(_):
        for line in Path("/proc/self/maps").read_text().splitlines():
            start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
            if start <= kb.relations.ctypes.data < end:
                return line.split()[-1]
        return None

    (source,) = set(map_in_processes(source_of_edges, range(4), 2))
    assert Path(source).is_relative_to(saved_pipeline[0])


def test_jobs_are_read_only_a_little_ahead():
    jobs = iter(range(1000))
    results = map_in_processes(abs, jobs, 2)
    assert [next(results) for _ in range(5)] == [0, 1, 2, 3, 4]
    results.close()
    assert next(jobs) <= 5 + 2 * JOBS_AHEAD


def fail_at_three(number):
    if number == 3:
        raise InputError("is bad", "a.txt", number)


def die_at_three(number):
    if number == 3:
        os._exit(1)


@pytest.mark.parametrize(
    ("work", "message"), [(fail_at_three, "a.txt, line 3: is bad"), (die_at_three, "process died")]
)
def test_a_failing_worker_is_an_error(work, message):
    with pytest.raises(MmrnError, match=message):
        list(map_in_processes(work, range(20), 2))


@linux_only
def test_a_killed_job_leaves_no_file_and_no_worker(tmp_path):
    command = [sys.executable, "-c", KILLED_HALF_WAY, tmp_path / "out.jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"half\n"
        process.send_signal(signal.SIGKILL)
        # The pipe ends only once every worker has let go of it.
        assert select.select([process.stdout], [], [], 60)[0]
        assert process.stdout.read() == b""
    assert not list(tmp_path.iterdir())


def test_new_words_are_freed_and_change_no_result(saved_pipeline, monkeypatch):
    folder, texts = saved_pipeline
    records = [Record(f"{text} unseen{number}") for number, text in enumerate(texts)]
    expected = list(predict_lines(spacy.load(folder), records, batch_size=4))
    monkeypatch.setattr(predictions, "KEPT_WORDS", 0)
    nlp = spacy.load(folder)
    for _ in range(2):
        assert list(predict_lines(nlp, records, batch_size=4)) == expected
    assert "unseen5" not in nlp.vocab.strings


def test_the_server_gives_concurrent_requests_the_serial_results(saved_pipeline, monkeypatch):
    pytest.importorskip("fastapi")
    uvicorn = pytest.importorskip("uvicorn")
    folder, texts = saved_pipeline
    texts = [f"{text} unseen{number}" for number, text in enumerate(texts)]
    nlp = spacy.load(folder)
    expected = [list(predict_lines(nlp, [Record(text)])) for text in texts]
    monkeypatch.setenv("MODEL", folder)
    monkeypatch.setattr(predictions, "KEPT_WORDS", 0)
    path = Path(__file__).resolve().parents[2] / "examples" / "serve" / "app.py"
    example = importlib.util.module_from_spec(
        spec := importlib.util.spec_from_file_location("app", path)
    )
    spec.loader.exec_module(example)
    server = uvicorn.Server(uvicorn.Config(example.app, log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/annotate"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()

        def post(text):
            with requests.Session() as session:
                session.trust_env = False  # no proxy
                return session.post(url, json={"texts": [text]}, timeout=60)

        try:
            with ThreadPoolExecutor(8) as pool:
                assert [reply.json() for reply in pool.map(post, texts)] == expected
            assert post("x" * 100_001).status_code == 422
        finally:
            server.should_exit = True
            thread.join()
    assert "unseen5" not in example.nlp.vocab.strings
