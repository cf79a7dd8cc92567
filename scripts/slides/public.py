"""The public corpora of the slides suite, from a folder of prepared ones."""

from pathlib import Path

from spacy_mmrn.corpus import read_corpus, write_corpus

from ..common import SPLITS, find_file, write_table
from .keywords import draw_keywords

CORPORA = {
    "textcat": "textcat/mr",
    "topics": "topics/sgd",
    "relex": "relations/webnlg",
    "relcat": "relations/nyt_arnor",
}


def prepare(task: str, data: Path, output: Path) -> dict[str, Path]:
    """The config's paths, and the test set's."""
    if task == "topics":
        return write_topics(data, output)
    return {split: find_file(data / CORPORA[task], split) for split in SPLITS}


def write_topics(data: Path, output: Path) -> dict[str, Path]:
    """Training and dev lose their labels, and the topics' descriptions give keywords."""
    folder, paths = data / CORPORA["topics"], {}
    for split in ("train", "dev"):
        dialogues = (record.fields["turns"] for record in read_corpus(find_file(folder, split)))
        paths[split] = output / f"{split}.jsonl"
        write_corpus(paths[split], ({"turns": [t["text"] for t in turns]} for turns in dialogues))
    keywords = draw_keywords(find_file(folder, "topics"))
    paths["keywords"] = write_table(output, "keywords", ["topic", "keyword"], keywords)
    return paths | {"test": find_file(folder, "test")}
