"""The instance selector: test scores with and without it, and how well it finds wrong labels.

For SemEval-2010, 30% of the training and the dev labels are replaced at random.
"""

import random
import re
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import spacy
import srsly

from spacy_mmrn.corpus import make_example, read_corpus, write_corpus
from spacy_mmrn.corpus.predictions import predict_lines
from spacy_mmrn.evaluation.metrics import scores_by_label
from spacy_mmrn.learning import set_f1

from .common import (
    VECTORS,
    learning_curve,
    make_parser,
    print_table,
    test_scores,
    train,
    use_one_thread,
)

NOISE, FOLDS = 0.3, 4
# The component, the corpus, and for SemEval what is done to its labels.
CASES = {
    "clean": ("relcat", "relations/semeval2010"),
    "noisy": ("relcat", "relations/semeval2010"),
    "perfect": ("relcat", "relations/semeval2010"),  # the corrupted rows are left out
    "nyt_arnor": ("relcat", "relations/nyt_arnor"),
    "trec_rules": ("textcat", "textcat/trec_rules"),
}


def corrupt(path: Path) -> list[dict[str, Any]]:
    lines, rng = [dict(record.fields) for record in read_corpus(path)], random.Random(0)
    labels = sorted({line["label"] for line in lines})
    for line in rng.sample(lines, round(NOISE * len(lines))):
        wrong = rng.choice([label for label in labels if label != line["label"]])
        line |= {"label": wrong, "meta": "corrupted"}
    return lines


def official_f1(model: Path, corpus: Path) -> float:
    """SemEval's: the mean F1 of the nine relations. A wrong direction is wrong."""
    records, (right, wrong, missed) = list(read_corpus(corpus)), (Counter() for _ in range(3))
    for record, line in zip(records, predict_lines(spacy.load(model), records), strict=True):
        labels = str(record.supervision.label), line["label"]
        gold, found = (re.sub(r"\(.*", "", label) for label in labels)
        if labels[0] == labels[1]:
            right[gold] += 1
        else:
            wrong[found] += 1
            missed[gold] += 1
    scores = scores_by_label(right, wrong, missed)
    return fmean(score["f"] for label, score in scores.items() if label != "Other")


def train_case(name: str, data: Path, runs: Path, steps: int) -> Path:
    case, _, select = name.partition("+")
    (component, corpus), output = CASES[case], runs / f"select-{name}-{steps}"
    paths = {split: data / corpus / f"{split}.jsonl.xz" for split in ("train", "dev")}
    for split in paths if case in ("noisy", "perfect") else ():
        lines = corrupt(paths[split])
        paths[split] = output / f"{split}.jsonl"
        write_corpus(paths[split], (x for x in lines if case == "noisy" or "meta" not in x))
    overrides: dict[str, Any] = {f"paths.{split}": path for split, path in paths.items()}
    overrides |= {"paths.vectors": VECTORS, "training.max_steps": steps}
    overrides[f"components.mmrn_{component}.select"] = str(bool(select)).lower()
    if "semeval" in corpus:
        overrides["components.mmrn_relcat.none"] = '["Other"]'
    return train(component, output, overrides)


def measure(name: str, data: Path, runs: Path, steps: int) -> list[Any]:
    case, _, select = name.partition("+")
    component, corpus = CASES[case]
    model, test = train_case(name, data, runs, steps), data / corpus / "test.jsonl.xz"
    if "semeval" in corpus:
        score = official_f1(model, test)
    else:
        score = test_scores(model, test)["pairs_f" if component == "relcat" else "class_accuracy"]
    row = [name, 100 * max(r["score"] for r in learning_curve(model)), 100 * score]
    if not select:
        return [*row, "", ""]
    decisions = list(srsly.read_jsonl(model / f"mmrn_{component}" / "selection.jsonl"))
    dropped = {line["id"] for line in decisions if not line["kept"]}
    lines = corrupt(data / corpus / "train.jsonl.xz") if case == "noisy" else []
    corrupted = {line["id"] for line in lines if "meta" in line}
    found = 100 * set_f1(dropped, corrupted) if corrupted else ""
    return [*row, 100 - 100 * len(dropped) / len(decisions), found]


def cleanlab_f1(data: Path, runs: Path, steps: int) -> float:
    """How well cleanlab finds the corrupted rows, from the same classifier's held-out folds."""
    from cleanlab.filter import find_label_issues

    folder, chances = data / CASES["noisy"][1], []
    lines, dev = corrupt(folder / "train.jsonl.xz"), runs / "select-folds" / "dev.jsonl"
    write_corpus(dev, corrupt(folder / "dev.jsonl.xz"))
    folds = [lines[start::FOLDS] for start in range(FOLDS)]
    for number, fold in enumerate(folds):
        rest = (line for other in folds if other is not fold for line in other)
        write_corpus(path := dev.with_name(f"{number}.jsonl"), rest)
        overrides = {"paths.train": path, "paths.dev": dev, "paths.vectors": VECTORS}
        overrides |= {"training.max_steps": steps, "components.mmrn_relcat.none": '["Other"]'}
        nlp = spacy.load(train("relcat", path.with_name(f"{number}-{steps}"), overrides))
        classifier: Any = nlp.get_pipe("mmrn_relcat")
        docs = [make_example(nlp, line).predicted for line in fold]
        chances += classifier.chances(classifier.class_scores(docs))
    lines = [line for fold in folds for line in fold]
    labels = classifier.label_numbers(line["label"] for line in lines)
    flagged = np.flatnonzero(find_label_issues(labels, np.array(chances), n_jobs=1)).tolist()
    return set_f1(set(flagged), {n for n, line in enumerate(lines) if "meta" in line})


def main() -> None:
    parser = make_parser(__doc__)
    names = [case + select for case in CASES for select in ("", "+select")]
    names.remove("perfect+select")
    parser.add_argument("--only", nargs="*", choices=names, default=names)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--cleanlab", action="store_true", help="needs that package")
    args = parser.parse_args()
    use_one_thread()
    rows = (measure(name, args.data, args.runs, args.steps) for name in args.only)
    print_table(["labels", "dev", "test", "kept %", "F1 of finding the corrupted"], rows)
    if args.cleanlab:
        print_table(["cleanlab's F1"], [[100 * cleanlab_f1(args.data, args.runs, args.steps)]])


if __name__ == "__main__":
    main()
