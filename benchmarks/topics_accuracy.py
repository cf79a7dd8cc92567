"""Test scores of mmrn_topics on Schema-Guided Dialogue, from keywords or from all labels."""

from pathlib import Path
from typing import Any

from scripts.slides.public import write_topics

from .common import VECTORS, make_parser, print_table, summarise, test_scores, train, use_one_thread

# Overrides of the component. All but "labels" train, and choose their model, with no labels.
SYSTEMS: dict[str, dict[str, Any]] = {
    "keywords": {},
    "reinforce": {"objective": "reinforce"},
    "no-correction": {"corrections": 0},
    "labels": {},
}


def train_segmenter(data: Path, system: str, seed: int, runs: Path) -> Path:
    if system == "labels":
        paths = {split: data / "topics" / "sgd" / f"{split}.jsonl.xz" for split in ("train", "dev")}
    else:
        paths = write_topics(data, runs / "topics-corpus")
    overrides = {f"paths.{name}": path for name, path in paths.items() if name != "test"}
    settings = {f"components.mmrn_topics.{k}": value for k, value in SYSTEMS[system].items()}
    settings |= {"paths.vectors": VECTORS, "system.seed": seed}
    return train("topics", runs / f"topics-{system}-{seed}", overrides | settings)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    use_one_thread()

    def row(system: str) -> list[str]:
        test = args.data / "topics" / "sgd" / f"{args.split}.jsonl.xz"
        models = (train_segmenter(args.data, system, s, args.runs) for s in range(args.seeds))
        runs = [test_scores(model, test) for model in models]
        shares = (summarise(runs, key) for key in ("topics_accuracy", "topics_windowdiff"))
        return [system, *shares, summarise(runs, "topics_count_error", 1, digits=2)]

    print_table(["system", "accuracy", "WindowDiff %", "segment-count error"], map(row, args.only))


if __name__ == "__main__":
    main()
