"""Predicting on two cores, on Spark and over HTTP, by the wall clock.

It needs idle cores and Linux. The texts are those of AG News, which the pipeline has not seen.
"""

import multiprocessing
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import requests

from .common import (
    ONE_THREAD,
    ROOT,
    VECTORS,
    make_parser,
    peak_megabytes,
    print_table,
    use_one_thread,
)
from .ner_accuracy import train_mmrn_ner
from .ner_speed import load_cold, read_texts


def seconds(job: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def predict(model: Path, texts: Sequence[str], folder: Path, n_process: int = 1) -> int:
    """Run the command, and return its peak memory."""
    (corpus := folder / "texts.txt").write_text("\n".join(texts), "utf-8")
    arguments = [model, corpus, folder / "predictions.jsonl", "-n", str(n_process)]
    return peak_megabytes([sys.executable, "-m", "spacy", "mmrn", "predict", *arguments])


def two_cores(model: Path, texts: list[str], folder: Path) -> Iterator[list[Any]]:
    def pipe(start_method: str, n_process: int) -> float:
        multiprocessing.set_start_method(start_method, force=True)
        docs = load_cold(model).pipe(texts, n_process=n_process)
        return seconds(sum, map(len, docs))

    def command(n_process: int) -> float:
        return seconds(predict, model, texts * 3, folder, n_process)

    one = pipe("fork", 1)
    for start_method in ("forkserver", "fork"):
        two = pipe(start_method, 2)
        yield [f"nlp.pipe, {start_method}", len(texts), one, two, one / two]
    one, two = command(1), command(2)
    yield ["predict", 3 * len(texts), one, two, one / two]


def on_spark(model: Path, texts: list[str]) -> Iterator[list[Any]]:
    for executors in (1, 2):
        # A process keeps its first JVM, which remembers the first cluster's folder.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            yield process.submit(time_cluster, model, texts, executors).result()


def time_cluster(model: Path, texts: list[str], executors: int) -> list[Any]:
    from spacy_mmrn.spark import annotate

    from .cluster import local_cluster

    with local_cluster(executors) as session:

        def run(count: int) -> None:
            rows = session.sparkContext.parallelize([(text,) for text in texts[:count]], 4)
            frame = annotate(session.createDataFrame(rows, "text string"), model)
            frame.write.format("noop").mode("overwrite").save()

        start, tenth, whole = (seconds(run, n) for n in (8, len(texts) // 10, len(texts)))
    return [executors, start, tenth, whole, executors * whole / len(texts) * 1e6 / 60]


def with_new_words(texts: Sequence[str], count: int) -> list[str]:
    """Each text is cut short, and gets five words that no other has."""
    starts = enumerate(islice(cycle(texts), count))
    return [text[:40] + "".join(f" {letter}x{n}" for letter in "abcde") for n, text in starts]


def served_memory(model: Path, texts: list[str]) -> Iterator[list[int]]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/annotate"
        command = [sys.executable, "-m", "uvicorn", "app:app", "--fd", str(listener.fileno())]
        server = subprocess.Popen(
            [*command, "--log-level", "error", "--app-dir", ROOT / "examples" / "serve"],
            env=os.environ | ONE_THREAD | {"MODEL": str(model)},
            pass_fds=[listener.fileno()],
        )

        def post(start: int) -> None:
            with requests.Session() as session:
                session.trust_env = False  # no proxy
                body = {"texts": texts[start : start + 50]}
                session.post(url, json=body, timeout=300).raise_for_status()

        try:
            for end in range(step := len(texts) // 4, len(texts) + 1, step):
                with ThreadPoolExecutor(8) as pool:
                    list(pool.map(post, range(end - step, end, 50)))
                pages = int(Path(f"/proc/{server.pid}/statm").read_text().split()[1])
                yield [end, round(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)]
        finally:
            server.terminate()


def main() -> None:
    parser, parts = make_parser(__doc__), ["cores", "spark", "memory"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--model", type=Path, help="a pipeline, in place of training one")
    args = parser.parse_args()
    use_one_thread()
    model = args.model or train_mmrn_ner(args.data, "conll2003", args.runs, vectors=VECTORS)
    model = model.resolve()
    texts = read_texts(args.data / "textcat" / "ag_news" / "train.jsonl.xz")
    if "cores" in args.only:
        header = ["", "texts", "one process, s", "two, s", "ratio"]
        print_table(header, two_cores(model, texts, args.runs))
    if "spark" in args.only:
        header = ["executors", "first job, s", "a tenth, s", "all, s", "core minutes a million"]
        print_table(header, on_spark(model, texts))
    if "memory" in args.only:
        sizes = (20_000, 200_000)
        rows = ([n, predict(model, with_new_words(texts, n), args.runs)] for n in sizes)
        print_table(["texts for predict", "peak MB"], rows)
        print_table(["texts served", "MB"], served_memory(model, with_new_words(texts, 100_000)))


if __name__ == "__main__":
    main()
