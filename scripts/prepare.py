"""Fetch or write one task's corpus, and lay it out in corpus/SUITE/TASK."""

import shutil
from pathlib import Path

from .common import Suite, Task, run
from .paper import prepare as paper
from .paper.sources import HOST
from .starter import prepare as starter


def main(suite: Suite, task: Task, data: str = "", host: str = HOST) -> None:
    """With --data, the paper suite takes prepared corpora from there, and downloads nothing."""
    output = Path("corpus", suite, task)
    # Tables left by another source would join the knowledge base.
    shutil.rmtree(output / "tables", ignore_errors=True)
    if suite is Suite.STARTER:
        starter.write(task, output)
    elif data:
        paper.from_prepared(task, Path(data).expanduser(), output)
    else:
        paper.from_downloads(task, Path("assets"), host, output)
    print(f"Prepared {output}")


if __name__ == "__main__":
    run(main)
