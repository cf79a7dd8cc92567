"""The starter's corpora for the slides' models, made from its questions and statements."""

from pathlib import Path
from typing import Any

from spacy_mmrn.corpus import write_corpus

from ..common import write_table
from ..starter.world import World
from ..starter.writer import Writer

SIZES = {"train": 1000, "dev": 100, "test": 200}
# What a question may ask for, and its keywords.
SUBJECTS = {
    "capital": ["capital"],
    "currency": ["currency", "money"],
    "borders": ["border", "borders"],
    "continent": ["continent"],
    "population": ["population", "inhabitants"],
    "time_zone": ["time"],
}


def prepare(task: str, world: World, output: Path) -> dict[str, Path]:
    """The config's paths, and the test set's."""
    paths = {split: output / f"{split}.jsonl" for split in SIZES}
    for split, size in SIZES.items():
        writer = Writer(world, split)
        write_corpus(paths[split], (LINES[task](writer) for _ in range(size)))
    if task == "topics":
        keywords = [(topic, word) for topic, words in SUBJECTS.items() for word in words]
        paths["keywords"] = write_table(output, "keywords", ["topic", "keyword"], keywords)
    return paths


def _ask(writer: Writer, subject: str) -> str:
    kinds = [kind for kind in writer.wordings["questions"] if kind["chain"] == [subject]]
    return writer.question(kinds)["text"]


def _classified(writer: Writer) -> dict[str, Any]:
    subject = writer.random.choice(list(SUBJECTS))
    return {"text": _ask(writer, subject), "label": subject}


def _dialogue(writer: Writer) -> dict[str, Any]:
    """Only the test set has topics."""
    subjects = writer.random.sample(list(SUBJECTS), 2)
    topics = [subject for subject in subjects for _ in range(writer.random.randint(3, 5))]
    turns = [{"text": _ask(writer, topic), "topic": topic} for topic in topics]
    return {"turns": turns if writer.split == "test" else [turn["text"] for turn in turns]}


def _pair(writer: Writer) -> dict[str, Any]:
    line = writer.statement()
    head, tail = writer.random.sample(line["spans"], 2)
    stated = (
        t["relation"] for t in line["triples"] if (t["head_span"], t["tail_span"]) == (head, tail)
    )
    return {"text": line["text"], "head": head, "tail": tail, "label": next(stated, "none")}


LINES = {"textcat": _classified, "topics": _dialogue, "relex": Writer.statement, "relcat": _pair}
