"""Test F1 of mmrn_ner beside spaCy's `ner`, its calibration, and the time that each trains for."""

from collections.abc import Iterable
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import spacy
from spacy.tokens import Doc
from spacy.training import Example

from spacy_mmrn.evaluation.metrics import auroc, calibration_error, score_entities
from spacy_mmrn.evaluation.verdicts import judge_entities

from .common import (
    LARGER_NER,
    learning_curve,
    make_parser,
    print_table,
    read_examples,
    train,
    train_spacy_ner,
    use_one_thread,
)

CORPORA = ["conll2003", "conll2002_es", "mit_movie_trivia", "ncbi_disease", "wnut17"]


def train_mmrn_ner(
    data: Path,
    corpus: str,
    runs: Path,
    *,
    vectors: str | None = None,
    seed: int = 0,
    steps: int = 0,
    larger: bool = False,
) -> Path:
    folder = data / "ner" / corpus
    overrides: dict[str, Any] = {"paths.train": folder / "train.txt.xz", "system.seed": seed}
    if (folder / "dev.txt.xz").exists():
        overrides["paths.dev"] = folder / "dev.txt.xz"
    if steps:
        overrides["training.max_steps"] = steps
    if vectors:
        overrides["paths.vectors"] = vectors
    name = f"mmrn-{corpus}-{'vectors' if vectors else 'plain'}-{seed}"
    if larger:
        name, overrides = f"{name}-larger", overrides | LARGER_NER
    return train("ner", runs / (f"{name}-{steps}" if steps else name), overrides)


def annotate(nlp: spacy.Language, examples: Iterable[Example]) -> list[Example]:
    examples = list(examples)
    docs = nlp.pipe((example.predicted.copy() for example in examples), batch_size=128)
    return [Example(doc, example.reference) for doc, example in zip(docs, examples, strict=True)]


def f1(nlp: spacy.Language, examples: Iterable[Example]) -> float:
    return 100 * score_entities(annotate(nlp, examples))["ents_f"]


def bare(doc: Doc) -> Doc:
    """The same tokens, with no sentence starts."""
    return Doc(doc.vocab, [token.text for token in doc], [bool(t.whitespace_) for t in doc])


def sentences(examples: Iterable[Example]) -> list[Example]:
    docs = (sentence.as_doc() for example in examples for sentence in example.reference.sents)
    return [Example(bare(doc), doc) for doc in docs]


def measure_with_vectors(model: Path, test: Path) -> list[float]:
    nlp = spacy.load(model)
    examples = read_examples(nlp, test)
    confidences, correct = [], []
    for verdicts in map(judge_entities, annotate(nlp, examples)):
        confidences += [span._.mmrn.confidence for span in verdicts.right + verdicts.wrong]
        correct += [True] * len(verdicts.right) + [False] * len(verdicts.wrong)
    return [
        f1(nlp, examples),
        f1(nlp, (Example(bare(example.predicted), example.reference) for example in examples)),
        f1(nlp, sentences(examples)),
        100 * calibration_error(confidences, correct),
        100 * auroc(confidences, correct),
    ]


def compare_without_vectors(data: Path, corpus: str, runs: Path, steps: int) -> list[Any]:
    models = train_spacy_ner(data, corpus, runs), train_mmrn_ner(data, corpus, runs, steps=steps)
    scores = []
    for nlp in map(spacy.load, models):
        scores.append(f1(nlp, read_examples(nlp, data / "ner" / corpus / "test.txt.xz")))
    curves = [learning_curve(model) for model in models]
    goal = max(row["score"] for row in curves[0])
    times = [next((r["cpu_seconds"] for r in c if r["score"] >= goal), "never") for c in curves]
    return [corpus, *scores, scores[1] - scores[0], 100 * goal, *times]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="runs with vectors")
    parser.add_argument("--corpora", nargs="*", default=CORPORA, help="runs without vectors")
    parser.add_argument("--steps", type=int, default=0, help="cuts our runs without vectors short")
    parser.add_argument("--larger", action="store_true", help="the larger encoder, with vectors")
    args = parser.parse_args()
    use_one_thread()
    rows = [
        measure_with_vectors(
            train_mmrn_ner(
                args.data,
                "conll2003",
                args.runs,
                vectors="en_core_web_lg",
                seed=seed,
                larger=args.larger,
            ),
            args.data / "ner" / "conll2003" / "test.txt.xz",
        )
        for seed in range(args.seeds)
    ]
    table: list[list[Any]] = [[seed, *row] for seed, row in enumerate(rows)]
    if len(rows) > 1:
        table += [[f.__name__, *map(f, zip(*rows, strict=True))] for f in (fmean, stdev)]
    inputs = ["documents", "no sentence starts", "sentences"]
    print_table(["seed", *inputs, "ECE %", "AUROC %"], table)
    print_table(
        ["corpus", "spaCy", "mmrn", "gain", "spaCy's best dev", "spaCy's CPU s to it", "ours"],
        (
            compare_without_vectors(args.data, corpus, args.runs, args.steps)
            for corpus in args.corpora
        ),
    )


if __name__ == "__main__":
    main()
