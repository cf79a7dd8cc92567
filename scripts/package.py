"""Build a wheel of one trained pipeline, with no network."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from build import ProjectBuilder
from pyproject_hooks import quiet_subprocess_runner
from spacy.cli.package import package

from .common import Suite, Task, run


def main(suite: Suite, task: Task) -> None:
    output = Path("packages", suite, task)
    shutil.rmtree(output, ignore_errors=True)
    # `spacy package --build wheel` would download setuptools into a fresh environment.
    with TemporaryDirectory() as folder:
        model = Path("training", suite, task, "model-best")
        package(model, Path(folder), name=f"mmrn_{suite}_{task}", create_sdist=False, silent=True)
        (source,) = Path(folder).iterdir()
        wheel = ProjectBuilder(source, runner=quiet_subprocess_runner).build("wheel", output)
    print(f"Built {wheel}")


if __name__ == "__main__":
    run(main)
