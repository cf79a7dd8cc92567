"""CSV and TSV corpora: a row is a document, and the header names its fields."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from ..errors import InputError
from .fields import parse_record
from .jsonl import parse_json
from .records import Record

# A table's text is the first of these columns that it has.
_TEXT_COLUMNS = ("text", "question", "questions", "article", "sentence", "document", "content")
_LIST_COLUMNS = {
    "answers": re.compile(r"answer(s|\(s\))?[ _]?\d*", re.IGNORECASE),
    "entities": re.compile(r"(entity|entities|tags?)[ _]?\d*", re.IGNORECASE),
    "mentions": re.compile(r"mentions?[ _]?\d*", re.IGNORECASE),
}
_JSON_COLUMNS = ("tokens", "spans", "graph", "meta", "turns", "triples", "head", "tail")
_EXPECTED = (
    *_TEXT_COLUMNS,
    *_LIST_COLUMNS,
    *_JSON_COLUMNS,
    "answer",
    "tags",
    "id",
    "partial",
    "label",
)
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_JSON_LIST = re.compile(r"""\[\s*(["'{\d].*)?\]""", re.DOTALL)


def is_header(line: str) -> bool:
    """Whether a line of a .txt file is the header of a tab-separated table."""
    cells = line.lower().split("\t")
    return len(cells) > 1 and any(cell.strip('" ') in _TEXT_COLUMNS for cell in cells)


def read_spreadsheet(path: Path) -> Iterator[Record]:
    """Rows that repeat a text, with one answer each, say that it has all of those answers."""
    for _, run in groupby(_read_rows(path), lambda record: record.text):
        records = list(run)
        pooled = _pool_lists(records) if len(records) > 1 else {}
        for record in records:
            lists = {name: items for name, items in pooled.items() if record.fields.get(name)}
            yield parse_record({**record.fields, **lists}, path, record.line) if lists else record


def _pool_lists(records: list[Record]) -> dict[str, list[Any]]:
    return {
        name: list({repr(item): item for r in records for item in r.fields.get(name, ())}.values())
        for name in _LIST_COLUMNS
    }


def _read_rows(path: Path) -> Iterator[Record]:
    from ..tables import read_table  # pyarrow is slow to import

    # Spans count characters, so a text keeps the spaces around it.
    table = read_table(path, _EXPECTED, trim=False)
    if not table.columns:
        return
    text_column = next((name for name in _TEXT_COLUMNS if name in table.columns), "text")
    table.require(text_column)
    lists = {
        field: list(filter(pattern.fullmatch, table.columns))
        for field, pattern in _LIST_COLUMNS.items()
    }
    separators = {
        column: _list_separator(table.columns[column].to_pylist())
        for columns in lists.values()
        for column in columns
    }
    labels = table.columns["label"].to_pylist() if "label" in table.columns else []
    # A typed table has "Good" for "good" now and then, so the commonest spelling stands for all.
    spellings = {x.casefold(): x for x, _ in Counter(map(str.strip, labels)).most_common()[::-1]}
    for line, row in table.rows():
        text = row.pop(text_column)
        if not text.strip():
            raise InputError(f"the cell in the column {text_column!r} is blank", path, line)
        cells = {column: cell.strip() for column, cell in row.items() if cell.strip()}
        fields: dict[str, Any] = {"text": text if "spans" in cells else text.strip()}
        for field, columns in lists.items():
            for column in filter(cells.__contains__, columns):
                items = _split_list(cells.pop(column), separators[column], path, line)
                fields.setdefault(field, []).extend(items)
        fields.update({column: _value(column, cell, path, line) for column, cell in cells.items()})
        if "label" in fields:
            fields["label"] = spellings[fields["label"].casefold()]
        yield parse_record(fields, path, line)


def _list_separator(cells: Iterable[str]) -> str:
    """A comma never separates, as too many names hold one."""
    return r"[|\r\n]" if any("|" in cell for cell in cells) else r"[;\r\n]"


def _split_list(cell: str, separator: str, path: Path, line: int) -> list[Any]:
    if _JSON_LIST.fullmatch(cell):
        return parse_json(cell, path, line)
    return [item for item in re.split(separator, cell) if item.strip()]


def _value(column: str, cell: str, path: Path, line: int) -> Any:
    if column in _JSON_COLUMNS and cell.startswith(("[", "{")):
        return parse_json(cell, path, line)
    return _TRUTH.get(cell.lower(), cell) if column == "partial" else cell
