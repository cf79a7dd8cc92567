"""Building a knowledge base, from files or in Python."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import AnyPath
from ..tables import Table
from .draft import Draft
from .problems import Problems
from .sources import folder
from .storage import FILE_NAME
from .store import KnowledgeBase

Row = Mapping[str, Any] | Sequence[Any]


def load_kb(path: AnyPath) -> KnowledgeBase:
    """Open a built knowledge base, or build one from a folder of tables."""
    path = Path(path)
    if (path / FILE_NAME).exists():
        return KnowledgeBase.open(path)
    files = [file for file in sorted(path.glob("*")) if folder.table_role(file)]
    if not files:
        raise InputError("this is neither a built knowledge base nor a folder of tables", path)
    draft, problems = Draft(), Problems()
    folder.add_files(draft, files, problems)
    problems.settle()
    return draft.finish()


def from_rows(
    entities: Iterable[Row] = (),
    triples: Iterable[Row] = (),
    aliases: Iterable[Row] = (),
    *,
    base: KnowledgeBase | None = None,
) -> KnowledgeBase:
    """Build from the rows of the three tables, as dicts or as tuples in the columns' order.

    With `base`, the result holds that knowledge base too; `base` itself doesn't change.
    """
    draft, problems = Draft(base), Problems()
    listed = folder.add_entities(draft, _table("entities", entities), problems)
    folder.add_triples(draft, _table("triples", triples), problems, listed=listed)
    folder.add_aliases(draft, _table("aliases", aliases), problems, listed=listed)
    problems.settle()
    return draft.finish()


def _table(role: str, rows: Iterable[Row]) -> Table:
    order = folder.COLUMNS[role]
    records = []
    for number, row in enumerate(rows, start=1):
        if isinstance(row, Mapping):
            records.append(row)
        elif isinstance(row, str) or len(row) > len(order):
            raise InputError(f"a row is a dict, or a tuple of {', '.join(order)}", role, number)
        else:
            records.append(dict(zip(order, row, strict=False)))
    names = dict.fromkeys(name for record in records for name in record)
    return Table.from_columns(
        {n: [_cell(record.get(n)) for record in records] for n in names}, role
    )


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple | set):
        return "|".join(map(str, sorted(value) if isinstance(value, set) else value))
    return "" if value is None or value != value else str(value)  # NaN is pandas' blank
