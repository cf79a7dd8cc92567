"""Finding names in a text: a line's `mentions`, or a list of names for every line."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

from ..errors import InputError
from ..files import format_suffix, read_lines
from .records import GoldSpan, Mention

_NAME_COLUMNS = ("name", "text", "mention", "term")
_LABEL_COLUMNS = ("label", "type", "tag", "category")
_TITLE_LINES = 20  # a header is looked for in this many
# Names that are marked this regularly come from a list.
_LISTED_SHARE = 0.8
_FEWEST_REPEATS = 10
_ASSUMED_SHARE = 0.3  # where the labels don't show it
_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013", "''\"\"---")


class NameFinder:
    """Matches whole tokens, however white space falls between them.

    A name matches as written or in capitals; one in lower case matches any case.
    """

    def __init__(self, mentions: Iterable[Mention]) -> None:
        self._mentions: dict[str, list[Mention]] = defaultdict(list)
        for mention in dict.fromkeys(mentions):
            self._mentions[_squeezed(mention.text).casefold()].append(mention)
        self._keys = sorted(self._mentions)

    def find(self, doc: Doc, *, any_case: bool = False) -> Iterator[tuple[GoldSpan, Mention]]:
        """Every occurrence, overlapping ones too."""
        words = [(token.text, token.idx) for token in doc if not token.is_space]
        for first, (_, start) in enumerate(words):
            written = ""
            for last in range(first, len(words)):
                word, offset = words[last]
                written += _squeezed(word)
                key = written.casefold()
                place = bisect_left(self._keys, key)
                if place == len(self._keys) or not self._keys[place].startswith(key):
                    break
                for mention in self._mentions.get(key, ()):
                    name = _squeezed(mention.text)
                    if any_case or name.islower() or written in (name, name.upper()):
                        yield GoldSpan(start, offset + len(word), mention.label), mention


def place_mentions(doc: Doc, mentions: Iterable[Mention]) -> tuple[list[GoldSpan], list[Mention]]:
    """Where the mentions may stand, and those that the text lacks in any case."""
    spans, absent = [], list(mentions)
    for any_case in (False, True):
        found = list(NameFinder(absent).find(doc, any_case=any_case)) if absent else []
        spans += [span for span, _ in found]
        present = {mention for _, mention in found}
        absent = [mention for mention in absent if mention not in present]
    return list(dict.fromkeys(spans)), absent


def read_names(
    path: str | Path,
    names: tuple[str, ...] = _NAME_COLUMNS,
    labels: tuple[str, ...] = _LABEL_COLUMNS,
    *,
    labelled: bool = False,
) -> list[Mention]:
    """A table with one of the columns `names` and one of `labels`, optional unless `labelled`.

    A .txt file with no header holds a name a line.
    """
    from ..tables import read_table  # pyarrow is slow to import

    if not labelled and format_suffix(path) == ".txt":
        lines = [line.strip() for _, line in read_lines(path) if line.strip()]
        cells = (cell for line in lines[:_TITLE_LINES] for cell in re.split(r"[\t,;|]", line))
        has_header = any(cell.strip('" ').lower() in names for cell in cells)
        if lines and not has_header and not any("\t" in line for line in lines):
            return [Mention(line, None) for line in lines]
    table = read_table(Path(path), names + labels)
    name, label = (
        next((column for column in columns if column in table.columns), columns[0])
        for columns in (names, labels)
    )
    table.require(name)
    if labelled:
        table.require(label)
    for line, row in table.rows():
        if blank := [column for column in (name, label) if row.get(column) == ""]:
            raise InputError(f"the cell in the column {blank[0]!r} is blank", path, line)
    if not len(table):
        raise InputError(f"holds no {names[0]}s", path)
    spellings: dict[str, str] = {}  # a typed table has "loc" for "LOC" now and then
    return [
        Mention(row[name], (kind := row.get(label)) and spellings.setdefault(kind.casefold(), kind))
        for _, row in table.rows()
    ]


def marked_share(marked: Counter[Any], seen: Counter[Any]) -> float | None:
    """The share of entities that partial labels mark, judged by the marked names' other uses.

    It is None if too few names recur, or if they come from a list: that marks every use of its
    names, and says nothing of how many it lacks.
    """
    repeated = [(count, seen[name]) for name, count in marked.items() if seen[name] > 1]
    total = sum(count for count, _ in repeated)
    if total < _FEWEST_REPEATS:
        return None
    share = sum(count * min((count - 1) / (uses - 1), 1) for count, uses in repeated) / total
    return max(share, 1 / total) if share < _LISTED_SHARE else None


def presumed_share(marked: float | None) -> float:
    """Of the unmarked words, how many to presume empty if this share of entities is marked.

    At this rate, a word that is an entity half the time is marked as often as it is presumed.
    """
    marked = marked or _ASSUMED_SHARE
    return marked / (2 - marked)


def _squeezed(text: str) -> str:
    """Without the spaces, and with accents, quotes and dashes in one form."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_TYPED)
    return "".join(text.split())
