"""Laying out one of the paper's corpora, from downloads or from prepared data."""

import shutil
from pathlib import Path

from spacy_mmrn.errors import InputError
from spacy_mmrn.files import atomic_output, open_binary

from ..common import SPLITS, Task, find_file, split_path
from . import neel, webqsp
from .download import fetch, verify_listing
from .sources import GRAPHS_SHA256, graph_sources, sources

PREPARED = {Task.NER: "ner/conll2003", Task.LINKER: "linking/neel2014", Task.KBQA: "kbqa/webqsp"}


def from_downloads(task: Task, assets: Path, host: str, output: Path) -> None:
    hashes = fetch(sources(task), assets, host)
    if task is Task.NER:
        _copy_splits(assets / "conll2003", task, output)
    elif task is Task.LINKER:
        neel.convert(assets / "neel2014", output)
    else:
        graphs = {source: hashes[source] for source in graph_sources()}
        verify_listing(graphs, GRAPHS_SHA256, assets / "webqsp")
        webqsp.convert(assets / "webqsp", output)


def from_prepared(task: Task, data: Path, output: Path) -> None:
    folder = data / PREPARED[task]
    _copy_splits(folder, task, output)
    if task is not Task.NER:
        if not (folder / "kb").is_dir():
            raise InputError("the knowledge base's tables are missing", folder / "kb")
        (output / "tables").mkdir()
        for table in (folder / "kb").iterdir():
            shutil.copyfile(table, output / "tables" / table.name)


def _copy_splits(folder: Path, task: Task, output: Path) -> None:
    for split in SPLITS:
        with open_binary(find_file(folder, split)) as source:
            content = source.read()
        with atomic_output(split_path(output, task, split)) as target:
            target.write(content)
