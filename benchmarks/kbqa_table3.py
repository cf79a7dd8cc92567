"""The paper's Table 3 on WebQSP: a pipeline, joint training, REINFORCE and REINFORCE+."""

from pathlib import Path

from thinc.api import Config

from .common import ROOT, VECTORS, make_parser, print_table, summarise, train, use_one_thread
from .kbqa_accuracy import WEBQSP, built_kb, measure

PAPER = {"pipeline": 62.5, "joint": 68.1, "reinforce": 62.9, "reinforce+": 66.7}
LINKER_STEPS = 300


def pipeline_config(seed: int, data: Path, runs: Path) -> Config:
    """A linker trained on gold topics, then frozen, chooses the entities for mmrn_kbqa."""
    folder = data / "kbqa" / "webqsp" / "linking"
    overrides = {
        "paths.train": folder / "train.jsonl.xz",
        "paths.dev": folder / "dev.jsonl.xz",
        "paths.kb": built_kb(WEBQSP, data, runs),
        "paths.vectors": VECTORS,
        "system.seed": seed,
        "training.max_steps": LINKER_STEPS,
        "training.eval_frequency": LINKER_STEPS // 2,
    }
    linker = train("linker", runs / f"kbqa-linker-{seed}", overrides)
    config = Config().from_disk(ROOT / "configs" / "kbqa.cfg", interpolate=False)
    config["nlp"]["pipeline"] = ["mmrn_kb", "mmrn_linker", "mmrn_kbqa"]
    config["components"]["mmrn_linker"] = {"source": str(linker)}
    config["components"]["mmrn_kbqa"]["topics"] = "ents"
    config["training"]["frozen_components"] = ["mmrn_linker"]
    config["training"]["annotating_components"] = ["mmrn_linker"]
    return config


def run(system: str, seed: int, data: Path, runs: Path) -> dict[str, float]:
    if system == "joint":
        return measure("webqsp", WEBQSP, seed, data, runs)
    if system == "pipeline":
        return measure(system, WEBQSP, seed, data, runs, pipeline_config(seed, data, runs))
    setting = WEBQSP._replace(overrides={"components.mmrn_kbqa.objective": system})
    return measure(system, setting, seed, data, runs)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--only", nargs="*", default=list(PAPER), help="these rows; any objective's name adds one"
    )
    args = parser.parse_args()
    use_one_thread()

    def row(system: str) -> list[str]:
        runs = [run(system, seed, args.data, args.runs) for seed in range(args.seeds)]
        keys = "answers_f", "topics_p", "topics_r", "topics_f"
        return [system, *(summarise(runs, key) for key in keys), str(PAPER.get(system, "-"))]

    header = ["system", "average F1", "linking P", "linking R", "linking F1", "paper's average F1"]
    print_table(header, map(row, args.only))


if __name__ == "__main__":
    main()
