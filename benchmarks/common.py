"""What the benchmarks share: their arguments, one-thread training runs and timing."""

import argparse
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import spacy
import srsly
import torch
from spacy.cli.init_config import init_config
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from thinc.api import Config
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).resolve().parent.parent
VECTORS = "en_core_web_lg"
# spaCy's updates, of the 20,000 that its config allows; its patience may end a run sooner.
PEER_STEPS, CONLL_PEER_STEPS = 4000, 6000
LARGER_NER = {
    f"components.mmrn_ner.model.tok2vec.{name}": size
    for name, size in {"width": 128, "hidden_width": 96, "memory_width": 48}.items()
}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="folder of prepared corpora")
    parser.add_argument(
        "--runs", type=Path, default=ROOT / "training" / "benchmarks", help="folder for models"
    )
    return parser


def use_one_thread() -> None:
    torch.set_num_threads(1)
    threadpool_limits(1)


def train(
    config: Config | str, output: Path, overrides: Mapping[str, Any], code: str = "cpu_logger"
) -> Path:
    """Run `spacy train` on one thread, unless `output` holds a finished run. Returns the model.

    `config` is a Config or a shipped config's name. `code` is a module that registers the logger.
    """
    if not (output / "finished").exists():
        if isinstance(config, str):
            config = Config().from_disk(ROOT / "configs" / f"{config}.cfg", interpolate=False)
        output.mkdir(parents=True, exist_ok=True)
        config["training"]["logger"] = {
            "@loggers": "benchmarks.CpuLogger.v1",
            "path": str(output / "curve.jsonl"),
        }
        config.to_disk(output / "config.cfg", interpolate=False)
        command = [sys.executable, "-m", "spacy", "train", output / "config.cfg", "-o", output]
        command += ["--code", ROOT / "benchmarks" / f"{code}.py"]
        command += [f"--{name}={value}" for name, value in overrides.items()]
        subprocess.run(command, check=True, env=os.environ | ONE_THREAD, stdout=sys.stderr)
        (output / "finished").touch()
    return output / "model-best"


def learning_curve(model: Path) -> list[dict[str, float]]:
    """Epoch, step, dev score and CPU seconds at each evaluation of the run that gave `model`."""
    return list(srsly.read_jsonl(model.parent / "curve.jsonl"))


def read_examples(nlp: spacy.Language, path: Path) -> list[Example]:
    from spacy_mmrn.corpus import make_example, read_corpus

    return [make_example(nlp, record) for record in read_corpus(path)]


def write_docbin(docs: Iterable[Doc | Any], path: Path) -> Path:
    """Save tokens and entities so that spaCy's reader keeps the tokens as they are."""
    docbin = DocBin()
    for doc in docs:
        doc = doc.as_doc() if not isinstance(doc, Doc) else doc.copy()
        doc.has_unknown_spaces = True
        docbin.add(doc)
    path.parent.mkdir(parents=True, exist_ok=True)
    docbin.to_disk(path)
    return path


def train_spacy_ner(data: Path, corpus: str, runs: Path) -> Path:
    """Train spaCy's `ner`, with its efficiency config, on a corpus of `data/ner`."""
    output = runs / f"spacy-{corpus}"
    paths = {f"paths.{split}": output / f"{split}.spacy" for split in ("train", "dev")}
    if not paths["paths.dev"].exists():
        folder, nlp = data / "ner" / corpus, spacy.blank("en")
        docs = [example.reference for example in read_examples(nlp, folder / "train.txt.xz")]
        if (folder / "dev.txt.xz").exists():
            dev = [example.reference for example in read_examples(nlp, folder / "dev.txt.xz")]
        else:
            random.Random(0).shuffle(docs)
            docs, dev = docs[len(docs) // 10 :], docs[: len(docs) // 10]
        write_docbin(docs, paths["paths.train"])
        write_docbin(dev, paths["paths.dev"])
    config = init_config(lang="en", pipeline=["ner"], optimize="efficiency")
    steps = CONLL_PEER_STEPS if corpus == "conll2003" else PEER_STEPS
    return train(config, output, paths | {"training.max_steps": steps})


def cpu_seconds(job: Callable[[], Any]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def peak_megabytes(command: Sequence[Any]) -> int:
    """Run a command on one thread, and return the most memory that it held (Linux only)."""
    # A child starts with its parent's peak, so a small process stands between.
    report = "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 // 10**6)"
    run = "subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)"
    script = f"import resource, subprocess, sys; {run}; {report}"
    environment = os.environ | ONE_THREAD
    return int(subprocess.check_output([sys.executable, "-c", script, *command], env=environment))


def test_scores(model: Path, corpus: Path) -> dict[str, Any]:
    """What `spacy mmrn evaluate` gives, and the run's best `dev` score. They are kept."""
    from spacy_mmrn.corpus import read_corpus
    from spacy_mmrn.evaluation.assessment import assess

    saved = model.parent / f"{corpus.name.partition('.')[0]}.json"
    if not saved.exists():
        scores = assess(spacy.load(model), list(read_corpus(corpus))).scores
        srsly.write_json(saved, scores | {"dev": max(r["score"] for r in learning_curve(model))})
        shutil.rmtree(model.with_name("model-last"), ignore_errors=True)
    return srsly.read_json(saved)


def summarise(
    runs: Sequence[Mapping[str, Any]], key: str, scale: float = 100, digits: int = 1
) -> str:
    """The mean over seeds, with the standard deviation if there are several."""
    values = [scale * run[key] for run in runs if run.get(key) is not None]
    if not values:
        return "-"
    spread = f" ± {stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{fmean(values):.{digits}f}{spread}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
