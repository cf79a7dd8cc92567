"""Test accuracy of mmrn_textcat's structures, and its speed, beside spaCy's `textcat` ensemble."""

from functools import partial
from pathlib import Path
from typing import Any

import spacy
from spacy.tokens import DocBin
from thinc.api import Config, fix_random_seed

from spacy_mmrn.corpus import read_corpus

from . import random_marks
from .common import (
    ROOT,
    VECTORS,
    make_parser,
    print_table,
    summarise,
    test_scores,
    train,
    use_one_thread,
)
from .ner_speed import compare, load_cold, pipe_speed, read_texts

# Each corpus's training file.
CORPORA = {"mr": "train", "sst5": "phrases", "ag_news": "train"}
SYSTEMS = ["none", "distill", "distill-random", "phrases", "phrases-random", "spacy"]
PEER_STEPS = 1000  # of 1,000 words each, as ours are


def train_classifier(
    data: Path, corpus: str, system: str, seed: int, runs: Path, steps: int = 0
) -> Path:
    """`system` is a structure, alone or with "-random" or "-" and an objective."""
    folder, output = data / "textcat" / corpus, runs / f"textcat-{corpus}-{system}-{seed}"
    files = {"train": folder / f"{CORPORA[corpus]}.jsonl.xz", "dev": folder / "dev.jsonl.xz"}
    overrides: dict[str, Any] = {"paths.vectors": VECTORS, "system.seed": seed}
    if system == "spacy":
        # The factory's default model is the ensemble, at the smaller of spaCy's two sizes.
        embed = {"tok2vec": {"embed": {"include_static_vectors": True}}}
        (nlp := spacy.blank("en")).add_pipe("textcat", config={"model": embed})
        config = nlp.config
        config["training"] |= {"max_steps": PEER_STEPS}
        config["training"]["batcher"]["size"] = 1000
        files = {k: write_classes(path, output / f"{k}.spacy") for k, path in files.items()}
    else:
        config = Config().from_disk(ROOT / "configs" / "textcat.cfg", interpolate=False)
        component, (structure, _, variant) = (
            config["components"]["mmrn_textcat"],
            system.partition("-"),
        )
        component["structure"] = structure
        config["training"]["max_steps"] = steps or config["training"]["max_steps"]
        if variant == "random":
            component["model"]["@architectures"] = random_marks.NAME
            component |= {"reward": "nothing", "warm_start": 0}
        elif variant:
            component["objective"] = variant
    overrides |= {f"paths.{split}": path for split, path in files.items()}
    return train(config, output, overrides, "random_marks")


def write_classes(corpus: Path, path: Path) -> Path:
    if not path.exists():
        nlp, records, docs = spacy.blank("en"), list(read_corpus(corpus)), DocBin()
        labels = sorted({str(record.supervision.label) for record in records})
        for record in records:
            doc = nlp.make_doc(record.text)
            doc.cats = {label: float(label == record.supervision.label) for label in labels}
            docs.add(doc)
        path.parent.mkdir(parents=True, exist_ok=True)
        docs.to_disk(path)
    return path


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--only", nargs="*", default=SYSTEMS, help="also STRUCTURE-OBJECTIVE")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=0, help="cuts our runs short")
    parser.add_argument("--speed", action="store_true", help="time distill beside spaCy")
    args = parser.parse_args()
    use_one_thread()
    fix_random_seed(0)
    model = partial(train_classifier, args.data, runs=args.runs, steps=args.steps)

    def row(corpus: str, system: str) -> list[str]:
        test = args.data / "textcat" / corpus / "test.jsonl.xz"
        runs = [test_scores(model(corpus, system, seed), test) for seed in range(args.seeds)]
        keys = "dev", "class_accuracy", "class_deleted"
        return [corpus, system, *(summarise(runs, key) for key in keys)]

    def speeds(corpus: str) -> list[Any]:
        texts = read_texts(args.data / "textcat" / corpus / "test.jsonl.xz", 1000)
        peer, ours = (partial(load_cold, model(corpus, name, 0)) for name in ("spacy", "distill"))
        peers = [partial(pipe_speed, peer, texts, size) for size in (None, 32)]
        return compare(corpus, peers, partial(pipe_speed, ours, texts))

    rows = (row(corpus, system) for corpus in args.corpora for system in args.only)
    print_table(["corpus", "system", "dev", "test", "deleted %"], rows)
    if args.speed:
        print_table(["words a CPU second", "spaCy", "mmrn", "ratio"], map(speeds, args.corpora))


if __name__ == "__main__":
    main()
