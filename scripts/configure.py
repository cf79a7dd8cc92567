"""Write the config that trains one task of a suite: the shipped one, with paths filled in."""

from pathlib import Path
from typing import Any

from spacy.util import is_package, load_config

from spacy_mmrn.errors import MmrnError
from spacy_mmrn.files import write_text

from .common import SlidesTask, Suite, Task, run, split_path

PAPER_VECTORS = "en_core_web_lg"

# The starter's corpora are small and regular, so a short run learns them.
STARTER_STEPS: dict[str, int] = {
    "ner": 300,
    "linker": 160,
    "kbqa": 240,
}
STARTER_STEPS |= {task.value: 100 for task in SlidesTask}


def main(suite: Suite, task: Task, vectors: str = "auto") -> None:
    """--vectors is a pipeline with word vectors, "none", or "auto" for the suite's own choice."""
    if suite is Suite.SLIDES:
        raise MmrnError(f"The slides suite has no {task}. Run the workflow `slides`.")
    folder = Path("corpus", suite, task)
    overrides: dict[str, Any] = {
        "paths.train": str(split_path(folder, task, "train")),
        "paths.dev": str(split_path(folder, task, "dev")),
    }
    if task is not Task.NER:
        overrides["paths.kb"] = str(folder / "kb")
    write_config(suite, task, overrides, vectors)


def write_config(suite: Suite, task: str, overrides: dict[str, Any], vectors: str) -> Path:
    overrides = overrides | {"paths.vectors": _choose_vectors(suite, vectors)}
    if suite is Suite.STARTER:
        overrides["training.max_steps"] = STARTER_STEPS[task]
        overrides["training.eval_frequency"] = STARTER_STEPS[task] // 4
    config = load_config(Path("configs", f"{task}.cfg"), overrides)
    write_text(path := Path("corpus", suite, task, "config.cfg"), config.to_str(interpolate=False))
    return path


def _choose_vectors(suite: Suite, name: str) -> str | None:
    if name == "auto":
        name = "none" if suite is Suite.STARTER else PAPER_VECTORS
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
