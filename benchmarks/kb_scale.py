"""Building WebQSP's knowledge base beside pyoxigraph's bulk load, and one ten times its size.

The larger is the real one and nine copies with new ids, whose names are the real names' words
dealt out again, so that the same questions meet ten times as many namesakes. Both are built from
plain TSV. Each step runs in a process of its own; memory is read from Linux's /proc.
"""

import shutil
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox
import spacy

from spacy_mmrn.kb.build import from_rows, load_kb
from spacy_mmrn.kb.rdf import export
from spacy_mmrn.tables import STRING, read_table

from .common import cpu_seconds, make_parser, print_table, use_one_thread
from .linker_accuracy import train_linker
from .ner_speed import read_texts

ID_COLUMNS = ("id", "subject", "object")


def generate(source: Path, output: Path, times: int) -> None:
    output.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    for file in sorted(source.iterdir()):
        table = read_table(file)
        with (output / file.stem).open("wb") as stream:
            stream.write(("\t".join(table.columns) + "\n").encode())
            for copy in range(times):
                columns = [_vary(name, cells, copy, rng) for name, cells in table.columns.items()]
                rows = _join(_join(*columns, "\t"), "\n", "")
                stream.write(rows.buffers()[2][: pc.sum(pc.binary_length(rows)).as_py()])


def _join(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(
        *(pa.scalar(p, STRING) if isinstance(p, str) else p for p in parts)
    )


def _vary(name: str, cells: pa.Array, copy: int, rng: np.random.Generator) -> pa.Array:
    if copy and name in ID_COLUMNS:
        return _join(cells, f"x{copy}", "")
    if copy and name in ("name", "alias"):
        words = pc.utf8_split_whitespace(cells)
        dealt = words.flatten()
        used = np.flatnonzero(pc.binary_length(dealt).to_numpy())
        order = np.arange(len(dealt))
        order[used] = rng.permutation(used)
        return pc.binary_join(
            pa.ListArray.from_arrays(words.offsets, dealt.take(order)), pa.scalar(" ", STRING)
        )
    return cells


def megabytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 // 10**6 for line in lines if line.startswith(field))


def apart(job: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def timed(job: Callable[[], Any]) -> tuple[float, float, int]:
    """CPU seconds, seconds, and the whole process's peak memory."""
    start = time.perf_counter()
    return cpu_seconds(job), time.perf_counter() - start, megabytes("VmHWM")


def build(tables: Path, output: Path) -> tuple[float, float, int]:
    from_rows([("a", "Compile Kernels")], [("a", "r", "a")])
    shutil.rmtree(output, ignore_errors=True)
    return timed(lambda: load_kb(tables).save(output))


def write_rdf(built: Path, triples: Path) -> None:
    export(load_kb(built), triples)


def bulk_load(triples: Path, output: Path) -> tuple[float, float, int]:
    measures = timed(lambda: ox.Store(output).bulk_load(path=triples))
    shutil.rmtree(output)
    return measures


def use(built: Path, model: Path, questions: list[str]) -> tuple[float, int, float]:
    """Milliseconds and added megabytes to open, and CPU milliseconds a question."""
    use_one_thread()
    before = megabytes("VmRSS")
    _, seconds, _ = timed(lambda: load_kb(built))
    kb = load_kb(built)
    added = megabytes("VmRSS") - before
    nlp = spacy.load(model)
    nlp.get_pipe("mmrn_kb").kb = kb  # type: ignore[attr-defined]
    list(nlp.pipe(questions[:100]))
    asking = cpu_seconds(lambda: list(nlp.pipe(questions[100:])))
    return 1000 * seconds, added, 1000 * asking / len(questions[100:])


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--times", type=int, default=10, help="the size of the generated one")
    parser.add_argument("--model", type=Path, help="the pipeline to ask; by default, the linker")
    args = parser.parse_args()
    source, work = args.data / "kbqa/webqsp", args.runs / "kb-scale"
    model = args.model or train_linker(args.data, "webqsp", args.runs)
    questions, rows = read_texts(source / "test.jsonl.xz"), []
    for times in (1, args.times):
        tables, built = work / f"tables-{times}", work / f"built-{times}"
        apart(generate, source / "kb", tables, times)
        rows.append(
            [f"mmrn, {times}x", *apart(build, tables, built), *apart(use, built, model, questions)]
        )
        if times == 1:
            apart(write_rdf, built, work / "kb.nt")
            rows.append(
                ["pyoxigraph, 1x", *apart(bulk_load, work / "kb.nt", work / "store"), "", "", ""]
            )
    shutil.rmtree(work)
    print_table(
        ["", "build CPU s", "build s", "peak MB", "open ms", "open MB", "ms a question"], rows
    )


if __name__ == "__main__":
    main()
