"""Prepare, train and score a suite's models of the second source, as spaCy's commands would."""

from pathlib import Path
from typing import Any

import srsly
from spacy.cli.train import train

from spacy_mmrn.cli.pipelines import load_pipeline
from spacy_mmrn.corpus import read_corpus
from spacy_mmrn.errors import MmrnError
from spacy_mmrn.evaluation.assessment import assess
from spacy_mmrn.evaluation.report import render_report
from spacy_mmrn.files import write_text

from ..common import SlidesTask, Suite, run
from ..configure import STARTER_STEPS, write_config
from ..starter.world import load_world
from . import made, public


def main(suite: Suite, data: str = "", vectors: str = "auto", gpu_id: int = -1) -> None:
    """One process serves them all, as starting one takes as long as the starter's training."""
    if suite is Suite.SLIDES and not data:
        raise MmrnError("The slides suite needs prepared corpora. Give them with --vars.data DIR.")
    world = load_world() if suite is Suite.STARTER else None
    for task in SlidesTask if suite is not Suite.PAPER else ():
        folder, output = Path("corpus", suite, task), Path("training", suite, task)
        overrides: dict[str, Any] = {}
        if world is None:
            paths = public.prepare(task, Path(data).expanduser(), folder)
        else:
            paths = made.prepare(task, world, folder)
            overrides[f"components.mmrn_{task}.warm_start"] = STARTER_STEPS[task] // 3
        test = paths.pop("test")
        overrides |= {f"paths.{name}": str(path) for name, path in paths.items()}
        train(write_config(suite, task, overrides, vectors), output, use_gpu=gpu_id)
        nlp = load_pipeline(str(output / "model-best"), gpu_id=gpu_id)
        result, metrics = assess(nlp, list(read_corpus(test))), Path("metrics", suite, task)
        write_text(metrics.with_suffix(".json"), srsly.json_dumps(result.scores, indent=2))
        write_text(metrics.with_suffix(".html"), render_report(result, f"{output} on {test}"))


if __name__ == "__main__":
    run(main)
