"""The tables of an SQLite file, with the keys that it declares."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from ...errors import InputError
from ...tables import Table
from .wide import Link, WideTable

MAGIC = b"SQLite format 3\0"


def is_sqlite(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


def read_sqlite(path: Path) -> list[WideTable]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("BEGIN")  # every table as of one moment
            tables = list(_read_tables(database, path))
    except sqlite3.Error as error:
        raise InputError(f"can't be read as an SQLite database: {error}", path) from None
    by_name = {wide.name.lower(): wide for wide in tables}
    for wide in tables:  # SQL names ignore case
        for at, link in enumerate(wide.links):
            if target := by_name.get(link.target.lower()):
                columns = tuple(c for name in link.target_columns for c in target.find_column(name))
                wide.links[at] = link._replace(target_columns=columns)
    return tables


def _read_tables(database: sqlite3.Connection, path: Path) -> Iterator[WideTable]:
    listing = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'"
    for (name,) in sorted(database.execute(f"{listing} AND name NOT GLOB 'sqlite_*'")):
        cursor = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
        rows = cursor.fetchall()
        columns = {
            column[0]: [_cell(row[at]) for row in rows]
            for at, column in enumerate(cursor.description)
        }
        key = database.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [name])
        wide = WideTable(name, Table.from_columns(columns, f"{path} (table {name})"))
        wide.key = tuple(column for (column,) in key)
        references = database.execute(
            'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) '
            "ORDER BY id DESC, seq",
            [name],
        )
        for (_, target), group in groupby(references, lambda row: row[:2]):
            _, _, sources, targets = zip(*group, strict=True)
            wide.links.append(Link(sources, target, tuple(filter(None, targets))))
        yield wide


def _cell(value: object) -> str:
    """A BLOB is left out, unless it is short enough to be a key such as a UUID."""
    if isinstance(value, bytes):
        return value.hex() if len(value) <= 32 else ""
    return "" if value is None else str(value).strip()
