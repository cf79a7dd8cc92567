"""What the scripts share.

Every suite is prepared in one layout, so that the same commands train and score it:
`train`, `dev` and `test` (.conll for NER, else .jsonl), and the knowledge base's `tables/`.
"""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from pathlib import Path

import typer

from spacy_mmrn.cli.common import exit_on_mistake
from spacy_mmrn.errors import InputError
from spacy_mmrn.files import atomic_output

SPLITS = ("train", "dev", "test")


class Suite(StrEnum):
    STARTER = "starter"
    PAPER = "paper"
    SLIDES = "slides"


class Task(StrEnum):
    NER = "ner"
    LINKER = "linker"
    KBQA = "kbqa"


class SlidesTask(StrEnum):
    TEXTCAT = "textcat"
    TOPICS = "topics"
    RELEX = "relex"
    RELCAT = "relcat"


def split_path(folder: Path, task: Task, split: str) -> Path:
    return folder / f"{split}.{'conll' if task is Task.NER else 'jsonl'}"


def find_file(folder: Path, name: str) -> Path:
    """Whatever its suffixes."""
    found = sorted(folder.glob(f"{name}.*"))
    if len(found) != 1:
        raise InputError(f"there must be one such file, not {len(found)}", folder / f"{name}.*")
    return found[0]


def write_table(folder: Path, name: str, header: Sequence[str], rows: Iterable[Sequence]) -> Path:
    with atomic_output(path := folder / "tables" / f"{name}.csv") as stream:
        text = io.TextIOWrapper(stream, "utf-8", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)
        text.detach()
    return path


def run(main: Callable[..., None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    with exit_on_mistake():
        app()
