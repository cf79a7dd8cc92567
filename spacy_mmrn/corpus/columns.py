"""Finding the layout of a CoNLL file: its separator, and its token and tag columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise

from ..files import AnyPath, read_lines, warn_once

TAG = re.compile(r"O|([BIESLUM])(?:-(\S.*))?", re.IGNORECASE)
DOCUMENT_MARKER = re.compile(r"(?:^|\s)-DOCSTART-(?:\s|$)", re.IGNORECASE)

_SAMPLE_LINES = 5000
_SAMPLE_LINE_LENGTH = 10_000
_LONE_DOCUMENT = 50  # the most sentences that a file with one marker is taken to mean as one text
_CHUNK_TYPES = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}
_CHUNK_TYPES |= {"NC", "VC", "PC"}  # the German files of CoNLL-2003

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    tabs: bool
    width: int
    token: int
    tag: int
    # Some tools head a whole corpus with one -DOCSTART-, which then delimits nothing.
    marker_is_heading: bool


def split_cells(line: str, tabs: bool) -> list[str]:
    """Tabs alone separate where a file has them, and a no-break space never does."""
    line = line.strip(" \t")
    if tabs and "\t" in line:
        return [cell.strip(" ") for cell in line.split("\t")]
    return [cell for cell in line.replace("\t", " ").split(" ") if cell]


def find_layout(path: AnyPath) -> Layout | None:
    """Judge by the first lines of the file. `None` means that they hold no column of tags."""
    sample = [line[:_SAMPLE_LINE_LENGTH] for _, line in islice(read_lines(path), _SAMPLE_LINES)]
    markers = sum(DOCUMENT_MARKER.search(line) is not None for line in sample)
    lines = [
        line for line in sample if not line.startswith("# ") and not DOCUMENT_MARKER.search(line)
    ]
    filled = [line for line in map(str.strip, lines) if line]
    if not filled:
        return None
    tabs = _most("\t" in line for line in filled)
    table = [split_cells(line, tabs) for line in lines]
    width = Counter(len(row) for row in table if row).most_common(1)[0][0]
    sentences = [
        [row for row in rows if len(row) == width]
        for is_sentence, rows in groupby(table, key=bool)
        if is_sentence
    ]
    rows = [row for sentence in sentences for row in sentence]
    if width < 2 or 2 * len(rows) <= len(filled):
        return None
    tagged = [column for column in range(width) if _holds_tags([row[column] for row in rows])]
    if not tagged:
        return None
    tag = _entity_column(tagged, rows, path)
    others = [column for column in range(width) if column not in tagged]
    others = others or [column for column in range(width) if column != tag]
    tagged_sentences = [[row for row in rows if TAG.fullmatch(row[tag])] for rows in sentences]
    token = next((c for c in others if not _is_index(c, tagged_sentences)), others[-1])
    return Layout(tabs, width, token, tag, markers == 1 and len(sentences) > _LONE_DOCUMENT)


def _most(conditions: Iterable[object]) -> bool:
    votes = Counter(map(bool, conditions))
    return votes[True] >= votes[False]


def _holds_tags(cells: Sequence[str]) -> bool:
    # The second test keeps prose out: many lines start with "I", or hold an "e-mail".
    return _most(map(TAG.fullmatch, cells)) and any(
        cell in ("O", "o") or cell[:2] in ("B-", "I-", "S-", "U-") for cell in cells
    )


def _entity_column(columns: list[int], rows: Sequence[Row], path: AnyPath) -> int:
    """Of several tag columns, the one with most entity tags; syntactic chunks don't count."""
    counts = {}
    for column in reversed(columns):
        matches = (TAG.fullmatch(row[column]) for row in rows)
        types = Counter(match[2] for match in matches if match and match[1])
        if not types or not _most(name in _CHUNK_TYPES for name in types.elements()):
            counts[column] = types.total()
    best = max(counts, key=counts.__getitem__, default=columns[-1])
    if sum(map(bool, counts.values())) > 1:
        warn_once(f"{path} has several columns of entity tags; column {best + 1} is read.")
    return best


def _is_index(column: int, sentences: Sequence[Sequence[Row]]) -> bool:
    """Whether the column numbers the tokens, or names the sentence or document they are in."""
    pairs = [(a[column], b[column]) for rows in sentences for a, b in pairwise(rows)]
    if not pairs:
        return all(row[column].isdecimal() for rows in sentences for row in rows)
    return all(a == b or (a.isdecimal() and b.isdecimal()) for a, b in pairs)
