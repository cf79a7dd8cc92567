"""NEEL 2014: tweets with pairs of mention and DBpedia address, but no offsets."""

import random
import re
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from spacy_mmrn.corpus import write_corpus
from spacy_mmrn.errors import InputError
from spacy_mmrn.files import read_lines

from ..common import Task, split_path, write_table

DEV_SHARE = 0.15

_LINK = re.compile(r"\t([^\t]+)\thttp://dbpedia.org/resource/([^\t]+)")
_LINE = re.compile(r'(\d+)\t"(.*?)"((?:\t[^\t]+\thttp[^\t]+)*)')  # a tweet may hold a tab
_URL = re.compile(r"https?://\S+")


def convert(assets: Path, output: Path) -> None:
    published = read_tweets(assets / "train.tsv")
    held_out = set(random.Random(0).sample(range(len(published)), int(DEV_SHARE * len(published))))
    splits = {
        "train": [tweet for i, tweet in enumerate(published) if i not in held_out],
        "dev": [tweet for i, tweet in enumerate(published) if i in held_out],
        "test": read_tweets(assets / "test.tsv"),
    }
    for split, tweets in splits.items():
        write_corpus(split_path(output, Task.LINKER, split), tweets)
    _write_kb(splits["train"], output)


def read_tweets(path: Path) -> list[dict[str, Any]]:
    tweets = []
    for number, line in read_lines(path):
        match = _LINE.fullmatch(line)
        if match is None:
            raise InputError("expected an id, a quoted tweet and links", path, number)
        identifier, text, links = match.groups()
        tweets.append({"id": identifier, "text": text, **_place_links(text, _LINK.findall(links))})
    return tweets


def _place_links(text: str, links: list[tuple[str, str]]) -> dict[str, Any]:
    """Place mentions from left to right, as whole words where possible, and never in a URL."""
    free = _URL.sub(lambda url: "\0" * len(url[0]), text)
    spans: list[dict[str, Any]] = []
    unplaced, position = [], 0
    for mention, title in links:
        kb_id = unquote(title.strip())
        anywhere = " [#@]?".join(map(re.escape, mention.strip().split(" ")))  # "John #Smith"
        patterns = [re.compile(rf"(?<![^\W_]){anywhere}(?![^\W_])"), re.compile(anywhere)]
        found = (pattern.search(free, start) for start in (position, 0) for pattern in patterns)
        match = next(filter(None, found), None)
        if match is None:
            unplaced.append({"text": mention, "kb_id": kb_id})
            continue
        start, position = match.span()
        free = free[:start] + "\0" * (position - start) + free[position:]
        spans.append({"start": start, "end": position, "kb_id": kb_id})
    spans.sort(key=lambda span: span["start"])
    return {"spans": spans, **({"meta": {"unplaced": unplaced}} if unplaced else {})}


def _write_kb(train: list[dict[str, Any]], output: Path) -> None:
    """The pooled alias table has no single download, so the training links stand in for it."""
    aliases = Counter(
        (tweet["text"][span["start"] : span["end"]], span["kb_id"])
        for tweet in train
        for span in tweet["spans"]
    )
    ids = sorted({kb_id for _, kb_id in aliases})
    names = (re.sub(r"_\(.*\)$", "", kb_id).replace("_", " ") for kb_id in ids)
    write_table(output, "entities", ["id", "name"], zip(ids, names, strict=True))
    rows = ((*pair, count) for pair, count in sorted(aliases.items()))
    write_table(output, "aliases", ["alias", "id", "count"], rows)
