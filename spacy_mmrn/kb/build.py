"""Building a knowledge base, from files or in Python."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from spacy.kb import InMemoryLookupKB

from ..errors import InputError, MmrnError
from ..files import AnyPath, format_suffix, refuse_workbook
from ..tables import Table
from .draft import Draft
from .problems import Problems
from .rdf import FORMATS
from .sources import folder
from .sources.endpoint import EndpointOptions, read_endpoint
from .sources.graph import Graph, RdfOptions, read_rdf
from .sources.lookup_kb import add_lookup_kb, find_lookup_kb, read_lookup_kb
from .sources.sqlite import is_sqlite, read_sqlite
from .sources.wide import TableOptions, WideTable, add_tables
from .storage import FILE_NAME
from .store import KnowledgeBase

Row = Mapping[str, Any] | Sequence[Any]
type Source = AnyPath | KnowledgeBase | InMemoryLookupKB
TABLE_SUFFIXES = (".csv", ".tsv")

logger = logging.getLogger("spacy")


def load_kb(path: AnyPath) -> KnowledgeBase:
    """Open a built knowledge base, or build one from files."""
    built = Path(path, FILE_NAME)
    return build_kb(built if built.is_file() else Path(path))


def build_kb(
    *sources: Source,
    tables: TableOptions = TableOptions(),  # noqa: B008 (frozen)
    rdf: RdfOptions = RdfOptions(),  # noqa: B008
    endpoint: EndpointOptions = EndpointOptions(),  # noqa: B008
    skip_bad_rows: bool = False,
) -> KnowledgeBase:
    """Build from files, folders, endpoints' URLs and spaCy's KBs. One source may be a built KB."""
    found = [part for source in sources for part in _resolve(source)]
    built = [part for part in found if isinstance(part, KnowledgeBase)]
    if len(built) > 1:
        raise MmrnError("Only one source can be a built knowledge base; give the others as files.")
    if built and len(found) == 1:
        if isinstance(sources[0], str | PathLike):
            _refuse_stale(Path(sources[0]))
        return built[0]
    draft, problems = Draft(*built), Problems(skip_bad_rows)
    graph, wide, standard = Graph(draft, rdf), [], []
    for part in found:
        if isinstance(part, InMemoryLookupKB):
            add_lookup_kb(draft, part, problems)
        elif isinstance(part, str):
            graph.add_all(read_endpoint(part, endpoint, rdf))
        elif isinstance(part, KnowledgeBase):
            continue
        elif format_suffix(part) in FORMATS:
            graph.add_all(read_rdf(part, problems))
        elif folder.table_role(part):
            standard.append(part)
        elif format_suffix(part) in TABLE_SUFFIXES:
            wide.append(WideTable.read(part))
        elif is_sqlite(part):
            wide.extend(read_sqlite(part))
        else:
            refuse_workbook(part)
            raise InputError("this is not a table (.csv, .tsv, SQLite) or RDF (.nt, .ttl)", part)
    graph.finish()
    add_tables(draft, wide, tables, problems)
    folder.add_files(draft, standard, problems)
    problems.settle()
    if not len(draft.ids):
        raise MmrnError("The sources hold no entities.")
    return draft.finish()


def _resolve(source: Source) -> Sequence[Path | str | KnowledgeBase | InMemoryLookupKB]:
    """Open what is a knowledge base already, and list a folder's files. A string stays a URL."""
    if isinstance(source, KnowledgeBase | InMemoryLookupKB):
        return [source]
    if isinstance(source, str) and source.lower().startswith(("http://", "https://")):
        return [source]
    path = Path(source)
    if not path.exists():
        raise InputError("there is no such file or folder", path)
    if not path.is_dir():
        return [KnowledgeBase.open(path.parent) if path.name == FILE_NAME else path]
    if built := [*path.glob(FILE_NAME), *path.glob(f"mmrn_kb/{FILE_NAME}")]:
        return [KnowledgeBase.open(built[0].parent)]
    if saved := find_lookup_kb(path):
        return [read_lookup_kb(saved)]
    files = _files_in(path)
    if not files:
        raise InputError("this is neither a built knowledge base nor a folder of tables", path)
    found = list(filter(folder.table_role, files)) or files
    if unread := ", ".join(file.name for file in files if file not in found):
        logger.warning(f"{path} has {found[0].name}, so these are read only if named: {unread}")
    return found


def _files_in(path: Path) -> list[Path]:
    files = (file for file in sorted(path.glob("[!.]*")) if file.is_file())
    return [file for file in files if format_suffix(file) in (*TABLE_SUFFIXES, *FORMATS)]


def _refuse_stale(path: Path) -> None:
    """Building a folder into itself a second time must not pass over the edits made since."""
    built = path / FILE_NAME
    for file in _files_in(path) if built.is_file() else ():
        if format_suffix(file) in TABLE_SUFFIXES and file.stat().st_mtime > built.stat().st_mtime:
            advice = f"Name the tables to build afresh, or {built} to take it as it is"
            raise InputError(f"this is newer than the knowledge base beside it. {advice}", file)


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
    folder.add_entities(draft, _table("entities", entities), problems)
    folder.add_triples(draft, _table("triples", triples), problems)
    folder.add_aliases(draft, _table("aliases", aliases), problems)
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
