"""Write the config that trains one task of a suite: the shipped one, with paths filled in."""

from pathlib import Path
from typing import Any

from spacy.util import is_package, load_config

from spacy_mmrn.errors import MmrnError
from spacy_mmrn.files import write_text

from .common import Suite, Task, run, split_path

PAPER_VECTORS = "en_core_web_lg"

# The starter's corpora are small and regular, so a short run learns them.
STARTER_STEPS = {Task.NER: 300, Task.LINKER: 120, Task.KBQA: 240}


def main(suite: Suite, task: Task, vectors: str = "auto") -> None:
    """--vectors is a pipeline with word vectors, "none", or "auto" for the suite's own choice."""
    folder = Path("corpus", suite, task)
    overrides: dict[str, Any] = {
        "paths.train": str(split_path(folder, task, "train")),
        "paths.dev": str(split_path(folder, task, "dev")),
        "paths.vectors": _choose_vectors(suite, vectors),
    }
    if task is not Task.NER:
        overrides["paths.kb"] = str(folder / "kb")
    if suite is Suite.STARTER:
        overrides["training.max_steps"] = STARTER_STEPS[task]
        overrides["training.eval_frequency"] = STARTER_STEPS[task] // 4
    config = load_config(Path("configs", f"{task}.cfg"), overrides)
    write_text(folder / "config.cfg", config.to_str(interpolate=False))


def _choose_vectors(suite: Suite, name: str) -> str | None:
    if name == "auto":
        name = PAPER_VECTORS if suite is Suite.PAPER else "none"
    if name == "none":
        return None
    if not is_package(name) and not Path(name).is_dir():
        raise MmrnError(
            f"The vectors {name!r} are neither an installed package nor a folder. "
            f"Run `python -m spacy download {name}`, or pass `--vars.vectors none`."
        )
    return name


if __name__ == "__main__":
    run(main)
