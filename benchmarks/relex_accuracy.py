"""Test F1 of mmrn_relex on exact strings, on all triples and on those that training lacks."""

from functools import partial
from pathlib import Path
from typing import Any

import spacy

from spacy_mmrn.corpus import read_corpus
from spacy_mmrn.evaluation.relations import Verdict, judge_triples, score_relations

from .common import (
    VECTORS,
    learning_curve,
    make_parser,
    print_table,
    read_examples,
    train,
    use_one_thread,
)
from .ner_accuracy import annotate
from .ner_speed import compare, load_cold, pipe_speed, read_texts

CORPORA = ["webnlg", "nyt10", "conll04", "nyt11"]


def train_extractor(folder: Path, runs: Path, seed: int, steps: int, objective: str) -> Path:
    overrides = {f"paths.{split}": folder / f"{split}.jsonl.xz" for split in ("train", "dev")}
    settings = {"paths.vectors": VECTORS, "system.seed": seed, "training.max_steps": steps}
    settings["components.mmrn_relex.objective"] = objective
    return train(
        "relex", runs / f"relex-{folder.name}-{objective}-{seed}-{steps}", overrides | settings
    )


def measure(model: Path, folder: Path) -> list[float]:
    records = read_corpus(folder / "train.jsonl.xz")
    seen = {triple[:3] for record in records for triple in record.supervision.triples or ()}

    def judge_unseen(example: Any) -> Verdict:
        gold, found = judge_triples(example)
        return Verdict(gold - seen, {fact: 1.0 for fact in found if fact not in seen})

    nlp = spacy.load(model)
    examples = annotate(nlp, read_examples(nlp, folder / "test.jsonl.xz"))
    scores = (score_relations(examples, prefix="", judge=j) for j in (judge_triples, judge_unseen))
    dev = max(row["score"] for row in learning_curve(model))
    return [100 * dev, *(100 * each["_f"] for each in scores)]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=CORPORA)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--objective", default="hard-softmax-margin")
    parser.add_argument("--peer", help="a pipeline whose `ner` is timed beside the last model")
    args = parser.parse_args()
    use_one_thread()
    folders = [args.data / "relations" / corpus for corpus in args.corpora]
    models = [train_extractor(f, args.runs, args.seed, args.steps, args.objective) for f in folders]
    rows = ([f.name, *measure(model, f)] for f, model in zip(folders, models, strict=True))
    print_table(["corpus", "dev", "test", "unseen triples"], rows)
    if args.peer:
        texts = read_texts(folders[-1] / "test.jsonl.xz", 500)
        peer, ours = partial(load_cold, args.peer, enable=["ner"]), partial(load_cold, models[-1])
        peers = [partial(pipe_speed, peer, texts, size) for size in (None, 32)]
        row = compare(folders[-1].name, peers, partial(pipe_speed, ours, texts))
        print_table(["words a CPU second", "spaCy's ner", "mmrn_relex", "ratio"], [row])


if __name__ == "__main__":
    main()
