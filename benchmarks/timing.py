"""Every component through every interface, beside spaCy's where it has one, on one thread.

Times are CPU time, from raw text that neither side was trained on.
"""

import os
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import spacy
import srsly

from spacy_mmrn.corpus import Record, read_corpus, write_corpus
from spacy_mmrn.corpus.examples import pipeline_input

from .common import (
    ONE_THREAD,
    VECTORS,
    cpu_seconds,
    learning_curve,
    make_parser,
    print_table,
    train_spacy_ner,
    use_one_thread,
)
from .kbqa_accuracy import WEBQSP, train_answerer
from .linker_accuracy import train_linker
from .linker_speed import train_peer
from .ner_accuracy import train_mmrn_ner
from .relex_accuracy import train_extractor
from .selection import train_case
from .textcat_accuracy import train_classifier
from .topics_accuracy import train_segmenter

SMALL, LARGE, LONG = 20_000, 500_000, 100_000  # characters
NEWS = "textcat/ag_news/test.jsonl.xz"


class Task(NamedTuple):
    models: dict[str, Callable[[], Path]]
    test: str
    score: str
    texts: str = NEWS
    reads_long_texts: bool = True


def tasks(data: Path, runs: Path) -> dict[str, Task]:
    classifier = partial(train_classifier, data, "ag_news", seed=0, runs=runs)
    extractor = partial(train_extractor, data / "relations/nyt11", runs, 0, 1000)
    questions, dialogues = "kbqa/webqsp/test.jsonl.xz", "topics/sgd/test.jsonl.xz"
    pairs = "relations/semeval2010/test.jsonl.xz"
    recognisers = {
        "mmrn": partial(train_mmrn_ner, data, "conll2003", runs, vectors=VECTORS),
        "spaCy": partial(train_spacy_ner, data, "conll2003", runs),
    }
    linkers = {
        "mmrn": partial(train_linker, data, "aida-strict", runs),
        "spaCy": partial(train_peer, data, runs),
    }
    classifiers = {"mmrn": partial(classifier, "distill"), "spaCy": partial(classifier, "spacy")}
    answerer = partial(train_answerer, "webqsp", WEBQSP, 0, data, runs)
    segmenter = partial(train_segmenter, data, "keywords", 0, runs)
    return {
        "ner": Task(recognisers, "ner/conll2003/test.txt.xz", "ents_f"),
        "linker": Task(linkers, "linking/aida/test.jsonl.xz", "links_overlap_f"),
        "kbqa": Task({"mmrn": answerer}, questions, "answers_f", questions, False),
        "textcat": Task(classifiers, NEWS, "class_accuracy"),
        "topics": Task({"mmrn": segmenter}, dialogues, "topics_accuracy", dialogues),
        "relex": Task(
            {"mmrn": partial(extractor, "hard-softmax-margin")},
            "relations/nyt11/test.jsonl.xz",
            "triples_f",
        ),
        "relcat": Task(
            {"mmrn": partial(train_case, "clean", data, runs, 1000)}, pairs, "pairs_f", pairs, False
        ),
    }


def first(records: Sequence[Record], characters: int) -> Sequence[Record]:
    ends = accumulate(len(record.text) for record in records)
    return records[: len(list(takewhile(lambda end: end <= characters, ends)))]


def time_library(model: Path, records: Sequence[Record], task: Task) -> dict[str, float]:
    """Words a second. Each measurement gets texts that the pipeline has not yet met."""

    def warmed_up() -> spacy.Language:
        nlp = spacy.load(model)
        list(nlp.pipe(pipeline_input(nlp, record) for record in records[:2]))  # loads the kernels
        return nlp

    def speed(run: Callable[[Iterator[Any]], Iterator[Any]], part: Sequence[Record]) -> float:
        words, inputs = [], (pipeline_input(nlp, record) for record in part)
        seconds = cpu_seconds(lambda: words.extend(map(len, run(inputs))))
        return sum(words) / seconds

    nlp = warmed_up()
    # spaCy's own components are faster with small batches than with their default.
    pipe = nlp.pipe if "mmrn" in str(nlp.pipe_names) else partial(nlp.pipe, batch_size=32)
    speeds, rest = {}, records[2:]
    jobs = ("call", partial(map, nlp), SMALL), ("small", pipe, SMALL), ("large", pipe, LARGE)
    for name, run, characters in jobs:
        part = first(rest, characters)
        speeds[name], rest = speed(run, part), rest[len(part) :]
    if task.reads_long_texts:
        nlp, text = warmed_up(), "\n".join(record.text for record in first(records[2:], LONG))
        speeds["long"] = speed(lambda _: map(nlp, [text]), ())
    return speeds


def time_command(*arguments: Any) -> float:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, command = spent(), [sys.executable, "-m", "spacy", "mmrn", *arguments]
    subprocess.run(command, check=True, env=os.environ | ONE_THREAD, stdout=subprocess.DEVNULL)
    return spent() - before


def measure(model: Path, task: Task, data: Path, folder: Path) -> dict[str, float]:
    records = list(read_corpus(data / task.texts))
    figures = time_library(model, records, task)
    for name, part in ("start", records[:1]), ("predict", first(records, LARGE)):
        write_corpus(texts := folder / "texts.jsonl", (dict(record.fields) for record in part))
        figures[name] = time_command("predict", model, texts, folder / "predictions.jsonl")
    scores = folder / "scores.json"
    figures["evaluate"] = time_command("evaluate", model, data / task.test, "--output", scores)
    if (model.parent / "curve.jsonl").exists():
        figures["train"] = learning_curve(model)[-1]["cpu_seconds"]
    return figures | {"score": 100 * srsly.read_json(scores)[task.score]}


def plot(results: dict[str, dict[str, dict[str, float]]], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "mmrn"}
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for name, sides in results.items():
        points = [(figures["large"], figures["score"]) for figures in sides.values()]
        axes.plot(*zip(*points, strict=True), color="lightgrey", zorder=0)
        axes.annotate(name, points[0], xytext=(6, -3), textcoords="offset points")
    for side, marker in ("mmrn", "o"), ("spaCy", "s"):
        own = [sides[side] for sides in results.values() if side in sides]
        axes.scatter(*([f[key] for f in own] for key in ("large", "score")), marker=marker)
    axes.legend(axes.collections, ["spacy-mmrn", "spaCy"])
    axes.set(xlabel="words a CPU second, by nlp.pipe", ylabel="test score, %")
    axes.margins(x=0.1)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", help="tasks to time again; the rest stay as saved")
    parser.add_argument("--plot", type=Path, help="an SVG file to write; needs matplotlib")
    args = parser.parse_args()
    use_one_thread()
    known, saved = tasks(args.data, args.runs), args.runs / "timing.json"
    results = srsly.read_json(saved) if args.only and saved.exists() else {}
    for name in args.only or known:
        task = known[name]
        models = {side: train() for side, train in task.models.items()}
        results[name] = {s: measure(m, task, args.data, args.runs) for s, m in models.items()}
        srsly.write_json(saved, results)
    results = {name: results[name] for name in known if name in results}
    columns = dict.fromkeys(["call", "small", "large", "long"], "{:,.0f}")
    columns |= dict.fromkeys(["start", "predict", "evaluate", "train", "score"], "{:,.1f}")
    rows = (
        [name, side, *(form.format(own[k]) if k in own else "" for k, form in columns.items())]
        for name, sides in results.items()
        for side, own in sides.items()
    )
    print_table(["task", "system", *columns], rows)
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
