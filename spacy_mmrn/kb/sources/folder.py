"""The three tables: entities, triples and aliases."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from ...files import format_suffix
from ...tables import Table, filled, mask, read_table
from ..draft import Draft, blanks, positions, strings
from ..literals import Kind
from ..problems import Problems, warn
from ..spellings import VALUE
from .values import matches, number_literals, read_literals, without_signs

COLUMNS = {
    "entities": ("id", "name", "types", "description"),
    "triples": ("subject", "relation", "object", "datatype"),
    "aliases": ("alias", "id", "count"),
}
DATATYPES = {
    Kind.ENTITY: ("id", "entity", "iri"),
    Kind.NUMBER: ("number", "integer", "int", "decimal", "float", "double"),
    Kind.DATE: ("date", "datetime"),
    Kind.TEXT: ("text", "string"),
}
MAX_COUNT = 1e15
UNDECLARED, UNKNOWN, ANY_LITERAL = -1, -2, -3


def table_role(path: Path) -> str | None:
    """Which of the three tables a file is, by its name."""
    role = path.name.lower().split(".")[0]
    return role if role in COLUMNS and format_suffix(path) in (".tsv", ".csv") else None


def add_files(draft: Draft, paths: list[Path], problems: Problems) -> None:
    for role, add in zip(COLUMNS, (add_entities, add_triples, add_aliases), strict=True):
        files = [path for path in paths if table_role(path) == role]
        if len(files) > len({path.parent for path in files}):
            names = " and ".join(path.name for path in files)
            raise InputError(f"both {names} could be the {role} table; keep one", files[0].parent)
        for path in files:
            add(draft, read_table(path, COLUMNS[role]), problems)


def put_nodes(
    draft: Draft,
    ids: pa.Array,
    names: pa.Array,
    descriptions: pa.Array,
    guessed: np.ndarray | bool = False,
) -> np.ndarray:
    """Each id's node. One that the draft has takes the new texts, unless blank or `guessed`."""
    nodes = positions(ids, draft.ids)
    new = nodes < 0
    nodes[new] = len(draft.ids) + np.arange(new.sum())
    if not new.all():
        updated = ~new & np.logical_not(guessed)
        draft.names = _overwrite(draft.names, nodes[updated], names.filter(updated))
        draft.descriptions = _overwrite(draft.descriptions, nodes[~new], descriptions.filter(~new))
    draft.add_nodes(ids.filter(new), names.filter(new), descriptions.filter(new))
    return nodes


def add_entities(draft: Draft, table: Table, problems: Problems) -> None:
    table.require("id")
    table = _complete(without_total(table), ("id",), problems)
    table = table.filter(first_rows(table, table.column("id"), problems))
    ids = table.column("id")
    names = table.columns.get("name", ids)
    nodes = put_nodes(draft, ids, names, table.column("description"), "name" not in table.columns)
    draft.listed |= len(table) > 0
    lists = pc.split_pattern(table.column("types"), "|")
    types = pc.utf8_trim_whitespace(lists.flatten())
    owners, given = nodes[lists.value_parent_indices().to_numpy()], filled(types)
    draft.typings.append((owners[given], draft.types.number(types.filter(given))))
    for column in table.columns:
        if column not in COLUMNS["entities"]:
            add_values(draft, nodes, table, column)


def add_values(
    draft: Draft, nodes: np.ndarray, table: Table, column: str, declared: Kind | None = None
) -> None:
    """Make a column a relation from each row's node to a literal."""
    given = filled(table.columns[column])
    if given.any():
        cells = table.with_only(column, table.columns[column])
        objects = number_literals(draft, cells.filter(given), column, declared)
        draft.set_cells(nodes[given], column, objects)


def _overwrite(old: pa.Array, nodes: np.ndarray, new: pa.Array) -> pa.Array:
    rows, given = np.arange(len(old)), np.flatnonzero(filled(new))
    rows[nodes[given]] = len(old) + given
    return pa.concat_arrays([old, new]).take(rows)


def _complete(table: Table, required: tuple[str, ...], problems: Problems) -> Table:
    for name in required:
        given = filled(table.column(name))
        problems.reject(table, ~given, lambda _, name=name: f"the {name} is blank")  # type: ignore[misc]
        table = table.filter(given)
    return table


def without_total(table: Table) -> Table:
    """Leave out a last row that holds the word "total" and otherwise only sums."""
    last = without_signs(strings([c[-1].as_py() for c in table.columns.values() if len(c)]))
    valued = matches(last, VALUE)
    words = last.filter(filled(last) & ~valued).to_pylist()
    total = np.zeros(len(table), bool)
    if len(words) == 1 and words[0].lower().rstrip("s:") in ("total", "grand total", "sum"):
        numbers = list(compress(table.columns, valued))
        adds_up = any(_adds_up(table, name) for name in numbers) if numbers else len(last) > 1
        total[-1] = last[0].as_py() == "" or (last[0].as_py() == words[0] and adds_up)
    warn(table, total, lambda _: "this row of totals is left out")
    return table.filter(~total)


def _adds_up(table: Table, column: str) -> bool:
    """Whether the last cell is the others' sum, within rounding, or their count."""
    try:
        cells = table.with_only(column, without_signs(table.columns[column]))
        literals, rows = read_literals(cells, column, Kind.NUMBER)
    except InputError:  # such as 1,200 below numbers too small to have a comma
        return True
    values = np.array([literal.value for literal in literals])[rows]
    return bool(np.isclose(values[-1], [np.nansum(values[:-1]), len(values) - 1], rtol=0.01).any())


def first_rows(table: Table, ids: pa.Array, problems: Problems) -> np.ndarray:
    """Mark each id's first row. A later row that differs from it is bad."""
    first = positions(ids, ids)
    repeated = first != np.arange(len(table))
    if repeated.any():
        same = np.logical_and.reduce(
            [mask(pc.equal(cells, cells.take(first))) for cells in table.columns.values()]
        )

        def describe(row: int) -> str:
            return f"{ids[row].as_py()!r} is a duplicate of line {table.lines[first[row]]}"

        warn(table, repeated & same, describe)
        problems.reject(table, repeated & ~same, lambda row: f"{describe(row)}, with other values")
    return ~repeated


def add_aliases(draft: Draft, table: Table, problems: Problems) -> None:
    table.require("alias", "id")
    table = _complete(table, ("alias", "id"), problems)
    ids, written = table.column("id"), table.column("count")
    if not draft.listed:
        _add_named(draft, ids)
    nodes = positions(ids, draft.ids)
    problems.reject(table, nodes < 0, lambda row: f"{ids[row].as_py()!r} is not an entity's id")
    literals, rows = read_literals(table.with_only("count", written), "count", Kind.NUMBER)
    counts = np.minimum([count.value if count.text else 0.0 for count in literals], MAX_COUNT)[rows]
    bad = ~(counts >= 0)
    problems.reject(
        table, bad, lambda row: f"the count {written[row].as_py()!r} is not a number >= 0"
    )
    keep = (nodes >= 0) & ~bad
    draft.aliases.append((table.column("alias").filter(keep), nodes[keep], counts[keep]))


def _add_named(draft: Draft, ids: pa.Array) -> None:
    ids = pc.unique(ids)
    new = ids.filter(positions(ids, draft.ids) < 0)
    draft.add_nodes(new, new)


def add_triples(draft: Draft, table: Table, problems: Problems) -> None:
    table.require("subject", "relation", "object")
    table = _complete(table, ("subject", "relation", "object"), problems)
    subject_ids, object_ids = table.column("subject"), table.column("object")
    if not draft.listed:
        _add_named(draft, subject_ids)
    subjects = positions(subject_ids, draft.ids)
    if (subjects < 0).any():
        _add_mediators(draft, table, subjects < 0)
        subjects = positions(subject_ids, draft.ids)
    objects = positions(object_ids, draft.ids)
    relations = draft.relations.number(table.column("relation"))
    kinds = _declared_kinds(table, problems)
    _infer_kinds(table, kinds, relations, objects >= 0, draft.listed)
    linked = kinds == Kind.ENTITY
    if not draft.listed:
        _add_named(draft, object_ids.filter(linked))
        objects = positions(object_ids, draft.ids)
    dangling = (subjects < 0) | (linked & (objects < 0))

    def describe(row: int) -> str:
        id = (subject_ids if subjects[row] < 0 else object_ids)[row].as_py()
        hint = "" if subjects[row] < 0 else " (if it is a value, give its datatype)"
        return f"{id!r} is not an entity's id{hint}"

    problems.reject(table, dangling, describe)
    keep = ~dangling & (kinds != UNKNOWN)
    for rows in _groups(np.flatnonzero(keep & ~linked), relations * 8 + kinds):
        cells = Table(
            {"object": object_ids.take(rows)}, table.path, table.lines[rows], table.separator
        )
        kind = kinds[rows[0]]
        objects[rows] = number_literals(draft, cells, "object", Kind(kind) if kind > 0 else None)
    draft.triples.append((subjects[keep], relations[keep], objects[keep]))
    repeated = keep & _repeated(subjects, relations, np.where(keep, objects, -1))
    warn(table, repeated, lambda _: "this triple is a duplicate, and counts once")


def _groups(rows: np.ndarray, keys: np.ndarray) -> Iterator[np.ndarray]:
    rows = rows[np.argsort(keys[rows], kind="stable")]
    if len(rows):
        yield from np.split(rows, np.flatnonzero(np.diff(keys[rows])) + 1)


def _repeated(subjects: np.ndarray, relations: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """Mark the triples that came before, by a 64-bit fingerprint: this only decides a warning."""
    prints = (subjects.astype(np.int64) << 32 | objects.view(np.uint32)) * 1000003 + relations
    ordered = np.sort(prints)
    suspects = np.flatnonzero(np.isin(prints, ordered[1:][ordered[1:] == ordered[:-1]]))
    repeated = np.zeros(len(prints), bool)
    repeated[np.delete(suspects, np.unique(prints[suspects], return_index=True)[1])] = True
    return repeated


def _add_mediators(draft: Draft, table: Table, unlisted: np.ndarray) -> None:
    """An id that isn't listed, but is both a subject and an object, joins other nodes."""
    subjects = table.column("subject")
    joining = unlisted & mask(pc.is_in(subjects, value_set=table.column("object")))
    warn(
        table,
        joining,
        lambda row: f"{subjects[row].as_py()!r} is not a listed entity, so it is a mediator",
    )
    ids = pc.unique(subjects.filter(joining))
    draft.add_nodes(ids, blanks(len(ids)))


def _declared_kinds(table: Table, problems: Problems) -> np.ndarray:
    if "datatype" not in table.columns:
        return np.full(len(table), UNDECLARED, np.int8)
    written = pc.dictionary_encode(table.columns["datatype"])
    known = {"": UNDECLARED} | {name: kind for kind, names in DATATYPES.items() for name in names}
    names = [name.lower().removeprefix("xsd:") for name in written.dictionary.to_pylist()]
    kinds = np.array([known.get(name, UNKNOWN) for name in names], np.int8)
    kinds = kinds[written.indices.to_numpy()]
    problems.reject(
        table,
        kinds == UNKNOWN,
        lambda row: f"the datatype {written[row].as_py()!r} is none of id, number, date and text",
    )
    return kinds


def _infer_kinds(
    table: Table,
    kinds: np.ndarray,
    relations: np.ndarray,
    known: np.ndarray,
    listed: bool,
) -> None:
    """Decide, for each relation as a whole, whether its undeclared objects are ids or literals."""
    undeclared, objects = kinds == UNDECLARED, table.column("object")

    def count(marked: np.ndarray) -> np.ndarray:
        return np.bincount(relations[marked & undeclared], minlength=relations.max(initial=0) + 1)

    valued = matches(objects, VALUE)
    total, n_valued, n_known = count(undeclared), count(valued), count(known)
    values = (2 * n_valued >= total) & (count(known & ~valued) == 0) | (n_valued > n_known) & (
        2 * n_valued > total
    )
    unclear = np.flatnonzero(undeclared & values[relations] & valued & known)
    if len(unclear):
        row = int(unclear[0])
        message = (
            f"the objects of {table.column('relation')[row].as_py()!r}, such as "
            f"{objects[row].as_py()!r}, could be ids or numbers; add a column 'datatype' "
            "that says id or number"
        )
        raise table.error(row, message)
    texts = ~values & (n_known == 0) & (total > 0) & listed
    if texts.any():
        firsts = np.unique(
            np.where(undeclared & texts[relations], relations, -1), return_index=True
        )
        odd = np.zeros(len(table), bool)
        odd[firsts[1][firsts[0] >= 0]] = True
        warn(
            table,
            odd,
            lambda row: (
                f"{objects[row].as_py()!r} is not an entity's id, nor is any other object of this "
                "relation, so they are read as text (the datatype 'text' confirms it)"
            ),
        )
    kinds[undeclared] = np.where(values | texts, ANY_LITERAL, Kind.ENTITY)[relations[undeclared]]
