"""Laying out one of the starter's corpora."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import spacy

from spacy_mmrn.corpus import make_example, write_corpus
from spacy_mmrn.files import write_text

from ..common import Task, split_path
from .world import load_world
from .writer import Writer

SIZES = {"train": 2000, "dev": 200, "test": 400}


def write(task: Task, output: Path) -> None:
    world = load_world()
    if task is not Task.NER:
        world.write(output)
    for split, size in SIZES.items():
        writer, path = Writer(world, split), split_path(output, task, split)
        lines = (writer.question() if task is Task.KBQA else writer.text() for _ in range(size))
        if task is Task.NER:
            write_text(path, "".join(_columns(lines)))
        else:
            write_corpus(path, ({"id": f"{split}-{i}", **line} for i, line in enumerate(lines)))


def _columns(lines: Iterable[dict[str, Any]]) -> Iterable[str]:
    nlp = spacy.blank("en")
    for line in lines:
        doc = make_example(nlp, line).reference
        if all(token.ent_iob for token in doc):  # the tokenizer may glue a full stop to a name
            yield from (f"{t.text}\t{t.ent_iob_}-{t.ent_type_}".rstrip("-") + "\n" for t in doc)
            yield "\n"
