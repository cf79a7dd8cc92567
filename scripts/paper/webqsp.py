"""WebQuestionsSP, with the union of its questions' Freebase graphs as the knowledge base."""

import csv
import json
import random
import re
import sys
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from tqdm import tqdm

from spacy_mmrn.corpus import write_corpus
from spacy_mmrn.files import read_lines

from ..common import Task, split_path, write_table

DEV_SHARE = 250 / 3098

_TYPE_RELATION = "common.topic.notable_types"
_MACHINE_ID = re.compile(r"[mg]\.[0-9a-z_]+")

Triple = tuple[str, str, str]


def convert(assets: Path, output: Path) -> None:
    ids = _write_graph(_read_graphs(assets), output)
    _write_aliases(assets / "links", ids, output)
    with zipfile.ZipFile(assets / "WebQSP.zip") as archive:
        published, test = (
            [_question(q, ids) for q in json.loads(archive.read(member))["Questions"]]
            for member in ("WebQSP.train.json", "WebQSP.test.json")
        )
    size = round(DEV_SHARE * len(published))
    held_out = set(random.Random(0).sample(range(len(published)), size))
    splits = {
        "train": [line for i, line in enumerate(published) if i not in held_out],
        "dev": [line for i, line in enumerate(published) if i in held_out],
        "test": test,
    }
    for split, lines in splits.items():
        write_corpus(split_path(output, Task.KBQA, split), lines)


def _read_graphs(assets: Path) -> set[Triple]:
    """Nodes are known only by name, so those of one name merge."""
    triples: set[Triple] = set()
    for path in tqdm(sorted(assets.glob("nodes/*.csv")), "Merging graphs", delay=1, disable=None):
        names = {node: sys.intern(name) for node, name in _rows(path)}
        triples.update(
            (names[source], sys.intern(relation), names[target])
            for source, relation, target in _rows(assets / "edges" / path.name)
        )
    return triples


def _rows(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="utf-8", newline="") as stream:
        yield from islice(csv.reader(stream), 1, None)


def _write_graph(triples: set[Triple], output: Path) -> dict[str, str]:
    """Write the entities and triples, and return each node's id by its name."""
    nodes = {node for subject, _, target in triples for node in (subject, target)}
    ordered = sorted(nodes, key=lambda node: (not _name(node), node))
    ids = {node: f"e{number}" for number, node in enumerate(ordered)}
    types = defaultdict(list)
    for subject, relation, target in triples:
        if relation == _TYPE_RELATION and _name(target):
            types[subject].append(target)
    entities = ((ids[n], _name(n), "|".join(sorted(types.get(n, ())))) for n in ordered)
    write_table(output, "entities", ["id", "name", "types"], entities)
    facts = ((ids[subject], relation, ids[target]) for subject, relation, target in sorted(triples))
    write_table(output, "triples", ["subject", "relation", "object"], facts)
    return ids


def _name(node: str) -> str:
    """A node that goes by its Freebase id has no name: it is a mediator."""
    return "" if _MACHINE_ID.fullmatch(node) else node


def _write_aliases(folder: Path, ids: dict[str, str], output: Path) -> None:
    """Count the mentions that S-MART proposed for each node. No gold annotation is used."""
    aliases: Counter[tuple[str, str]] = Counter()
    for path in sorted(folder.glob("*.tsv")):
        for _, line in read_lines(path):
            _, mention, _, _, mid, title, _ = line.split("\t")
            title = unquote(title).replace("_", " ").lower()
            bare = re.sub(r" \(.*\)$", "", title)
            names = (title, bare, bare.partition(", ")[0], mid[1:].replace("/", "."))
            if node := next((ids[name] for name in names if name in ids), None):
                aliases[mention, node] += 1
    rows = ((*pair, count) for pair, count in sorted(aliases.items()))
    write_table(output, "aliases", ["alias", "id", "count"], rows)


def _question(question: dict[str, Any], ids: dict[str, str]) -> dict[str, Any]:
    """The answers are the first parse's that has any; where parses differ, `meta` lists all."""
    parses = (
        tuple(sorted({_answer(answer, ids) for answer in parse["Answers"]}))
        for parse in question["Parses"]
    )
    answer_sets = list(dict.fromkeys(parses))
    line = {
        "id": question["QuestionId"],
        "text": question["RawQuestion"],
        "answers": next(filter(None, answer_sets), ()),
    }
    return {**line, "meta": {"answer_sets": answer_sets}} if len(answer_sets) > 1 else line


def _answer(answer: dict[str, Any], ids: dict[str, str]) -> str:
    name = answer["EntityName"] or answer["AnswerArgument"]
    return ids.get(name.lower(), name)
