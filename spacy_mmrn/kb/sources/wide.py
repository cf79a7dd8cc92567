"""Ordinary tables: a row is an entity, its table is its type, and its columns are relations."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError, MmrnError
from ...tables import STRING, Table, filled, mask, read_table
from ..draft import Draft, blanks, positions, strings
from ..literals import Kind
from ..problems import Problems
from ..spellings import SIGNS, VALUE
from .folder import add_values, first_rows, put_nodes, without_total
from .values import matches, without_signs

MISSING = r"(?i:null|none|nan|n/?a|#n/a|-|\?)"
CODE = r"0[0-9]+"
SEVERAL = -2  # in place of a node
_ALIAS_NAME = re.compile(
    r"alias(es)?|aka|alsoknownas|(synonym|nickname|(other|alternate|alternative)name)s?"
)
_NUMBER_NAME = re.compile(r"(?i)(#|\b(no|nr|num)\.|\b(nr|num))$")
_KEY_NAME = re.compile(r"(?i:(^|[ _-])(id|key|code|sku|isbn|uuid|no|number))$|[a-z]I[dD]$")

logger = logging.getLogger("spacy")


class Link(NamedTuple):
    """A foreign key. With no `target_columns`, it holds the target's key."""

    columns: tuple[str, ...]
    target: str
    target_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class TableOptions:
    """What the tables don't say themselves. Each is `table.column`; a link adds `=other_table`."""

    links: Sequence[str] = ()
    keys: Sequence[str] = ()
    names: Sequence[str] = ()
    texts: Sequence[str] = ()
    aliases: Sequence[str] = ()


@dataclass
class WideTable:
    name: str
    table: Table
    key: tuple[str, ...] = ()
    name_columns: tuple[str, ...] = ()
    links: list[Link] = field(default_factory=list)
    texts: set[str] = field(default_factory=set)
    alias_columns: tuple[str, ...] = ()

    @classmethod
    def read(cls, path: Path) -> WideTable:
        return cls(_table_name(path.name), without_total(read_table(path)))

    @cached_property
    def singular(self) -> str:
        return re.sub(r"(?<!s)s$", "", re.sub(r"ies$", "y", self.name))

    def find_column(self, *names: str) -> tuple[str, ...]:
        """The first of these that the table has, however it is spaced or cased."""
        columns = {_plain(column): column for column in reversed(self.table.columns)}
        found = (columns[_plain(name)] for name in names if _plain(name) in columns)
        return tuple(found)[:1]

    def joined(self, columns: Sequence[str], separator: str = "/") -> pa.Array:
        cells = [self.table.columns[column] for column in columns]
        if len(cells) > 1 and separator == "/":  # so that (a/b, c) is not (a, b/c)
            cells = [
                pc.replace_substring(pc.replace_substring(c, "%", "%25"), "/", "%2F") for c in cells
            ]
        return _join(cells, separator)


def _table_name(file: str) -> str:
    return re.sub(r"(?i)\.[ct]sv(\.gz|\.xz)?$", "", file)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def _join(parts: Sequence[pa.Array | str], separator: str = "") -> pa.Array:
    cells = (
        pa.scalar(part, STRING) if isinstance(part, str) else part for part in (*parts, separator)
    )
    return pc.binary_join_element_wise(*cells)


def add_tables(
    draft: Draft, tables: Sequence[WideTable], options: TableOptions, problems: Problems
) -> None:
    by_name: dict[str, WideTable] = {}
    for wide in tables:
        if by_name.setdefault(wide.name.lower(), wide) is not wide:
            raise InputError(f"another table is named {wide.name!r} too", wide.table.path)
    _apply(options, by_name)
    nodes = {name: _add_rows(draft, wide, problems) for name, wide in by_name.items()}
    for name, wide in by_name.items():
        for link in wide.links:
            targets = _follow(draft, wide, link, by_name, nodes, problems)
            relation = _relation(draft, wide, "+".join(link.columns))
            draft.set_cells(nodes[name][targets >= 0], relation, targets[targets >= 0])
        _add_cells(draft, wide, nodes[name])
        _add_aliases(draft, wide, nodes[name])
        _suggest_links(wide, by_name.values())
        if len(wide.table) and not (wide.name_columns or wide.key or wide.links):
            logger.warning(
                f"The rows of {wide.name} have no names, so no text can mention them. "
                f"If a column names them, add --name '{wide.name}.COLUMN'."
            )


def _apply(options: TableOptions, tables: dict[str, WideTable]) -> None:
    def locate(text: str) -> tuple[WideTable, tuple[str, ...]]:
        for name, wide in tables.items():
            if text.lower().startswith(f"{name}."):
                if column := wide.find_column(text[len(name) + 1 :]):
                    return wide, column
                raise MmrnError(
                    f"{text!r} names no column of {wide.name}: {', '.join(wide.table.columns)}."
                )
        raise MmrnError(
            f"{text!r} should be TABLE.COLUMN, where the tables are: {', '.join(tables)}."
        )

    for wide, _ in map(locate, options.keys):
        wide.key = ()
    for wide, column in map(locate, options.keys):
        wide.key += column
    for wide, column in map(locate, options.names):
        wide.name_columns += column
    for wide, column in map(locate, options.texts):
        wide.texts.update(column)
    for wide, column in map(locate, options.aliases):
        wide.alias_columns += column
    for text in options.links:
        source, _, target = (part.strip() for part in text.partition("="))
        if not target:
            raise MmrnError(f"A link is written products.supplier_id=suppliers, not {text!r}.")
        wide, column = locate(source)
        target = target if target.lower() in tables else _table_name(target)
        link = Link(column, target)
        if target.lower() not in tables and "." in target:
            other, target_column = locate(target)
            link = Link(column, other.name, target_column)
        wide.links = [*(known for known in wide.links if known.columns != column), link]


def _guess_key(wide: WideTable) -> tuple[str, ...]:
    """The table's id; else a code, a name or a first column of text that tells the rows apart."""
    if named := wide.find_column("id", f"{wide.singular} id", f"{wide.name} id"):
        return named
    linked = {column for link in wide.links for column in link.columns}
    columns = {name: cells for name, cells in wide.table.columns.items() if name not in linked}
    codes = [name for name in columns if _KEY_NAME.search(name)]
    first = [name for name in list(wide.table.columns)[:1] if name in columns]
    texts = [name for name in first if not matches(columns[name], VALUE).all()]
    numbers = [name for name in columns if _NUMBER_NAME.search(name)]
    for name in (*codes, *wide.name_columns[: len(wide.name_columns) == 1], *texts, *numbers):
        cells = wide.table.columns[name]
        if pc.count_distinct(cells).as_py() == len(cells) and filled(cells).all():
            return (name,)
    return ()


def _guess_name(wide: WideTable) -> tuple[str, ...]:
    own = wide.singular
    whole = wide.find_column("name", f"{own} name", "full name", "display name")
    parts = wide.find_column("first name", "given name") + wide.find_column("last name", "surname")
    linked = {column for link in wide.links for column in link.columns}
    named = (c for c in wide.table.columns if _plain(c).endswith("name") and c not in linked)
    other = wide.find_column("title", f"{own} title", "label", own, *named)
    return whole or parts or tuple(column for column in other if column not in linked)


def _add_rows(draft: Draft, wide: WideTable, problems: Problems) -> np.ndarray:
    """Add a node for each row. One with neither a name nor a key of its own is a mediator."""
    wide.name_columns = wide.name_columns or _guess_name(wide)
    wide.key = wide.key or _guess_key(wide)
    keys = strings(map(str, range(1, len(wide.table) + 1)))
    if wide.key:
        keys = wide.joined(wide.key)
        keyed = np.logical_and.reduce([filled(wide.table.columns[column]) for column in wide.key])
        problems.reject(wide.table, ~keyed, lambda _: f"the key {', '.join(wide.key)} is blank")
        wide.table, keys = wide.table.filter(keyed), keys.filter(keyed)
        first = first_rows(wide.table, keys, problems)
        wide.table, keys = wide.table.filter(first), keys.filter(first)
    names, guessed = blanks(len(keys)), np.ones(len(keys), bool)
    if len(wide.key) == 1:
        numbered = matches(keys, r"[0-9]+")
        names = pc.if_else(numbered, _join([wide.singular, keys], " "), keys)
    if wide.name_columns:
        given = pc.utf8_trim_whitespace(wide.joined(wide.name_columns, " "))
        names, guessed = pc.if_else(filled(given), given, names), ~filled(given)
    described = wide.find_column("description")
    descriptions = wide.joined(described) if described else blanks(len(keys))
    ids = _join([wide.name, keys], "/")
    if not wide.key and (positions(ids, draft.ids) >= 0).any():
        raise InputError("has no key, so its rows can't be added to earlier ones", wide.table.path)
    nodes, draft.listed = put_nodes(draft, ids, names, descriptions, guessed), True
    draft.typings.append((nodes, np.repeat(draft.types.number(strings([wide.name])), len(nodes))))
    if len(wide.key) == 1:  # a code is a name too, but a serial number would match any number
        coded = ~matches(keys, r"[1-9][0-9]{0,3}|0") & mask(pc.not_equal(keys, names))
        draft.aliases.append((keys.filter(coded), nodes[coded], np.zeros(coded.sum(), np.float32)))
    return nodes


def _follow(
    draft: Draft,
    wide: WideTable,
    link: Link,
    tables: dict[str, WideTable],
    nodes: dict[str, np.ndarray],
    problems: Problems,
) -> np.ndarray:
    """The node that each row points to, or -1."""
    target, values = tables.get(link.target.lower()), wide.joined(link.columns)
    source = f"{wide.name}.{'+'.join(link.columns)}"
    if target is not None and link.target_columns not in ((), target.key):
        known = target.joined(link.target_columns)
        if pc.count_distinct(known.filter(filled(known))).as_py() < filled(known).sum():
            raise MmrnError(f"{source} links to a column of {target.name} whose values repeat.")
        prefix, owners = "", nodes[target.name.lower()]
    elif target.key if target else link.target in draft.types.numbers:
        prefix = f"{target.name if target else link.target}/"
        known, owners = draft.ids, np.arange(len(draft.ids))
    else:
        problem = "has no key; name one with --key" if target else "is not among the tables"
        raise MmrnError(f"{source} links to {link.target}, which {problem}.")
    rows = positions(_join([prefix, values]), known)
    # A column of integers with gaps comes out of pandas as 7.0.
    whole = pc.replace_substring_regex(values, r"^([0-9]+)\.0$", r"\1")
    rows = np.where(rows < 0, positions(_join([prefix, whole]), known), rows)
    given = np.logical_and.reduce([filled(wide.table.columns[column]) for column in link.columns])
    found = np.where(given, np.append(owners, -1)[rows], -1)
    lost = given & (found < 0) & ~matches(values, MISSING)
    if lost.any() and target and link.target_columns in ((), target.name_columns):
        found[lost] = _find_by_name(draft, values.filter(lost), nodes[target.name.lower()])

    def describe(row: int) -> str:
        fault = "several rows of that name" if found[row] == SEVERAL else "no such row"
        return f"{source} is {values[row].as_py()!r}, but {link.target} has {fault}"

    problems.reject(wide.table, lost & (found < 0), describe)
    return found


def _find_by_name(draft: Draft, values: pa.Array, nodes: np.ndarray) -> np.ndarray:
    """For each value, the one of these nodes with that name in any case, or -1, or `SEVERAL`."""
    names = pc.utf8_lower(draft.names.take(nodes))
    uses = np.bincount(positions(names, names), minlength=len(nodes))
    return np.append(np.where(uses > 1, SEVERAL, nodes), -1)[
        positions(pc.utf8_lower(values), names)
    ]


def _relation(draft: Draft, wide: WideTable, column: str) -> str:
    relation = f"{wide.name}.{column}"
    words = re.sub(r"(?<=.)(?:[ _-][iI][dD]|(?<=[a-z])I[dD])$", "", column)
    draft.relations.names[relation] = f"{wide.singular} {words}"
    return relation


def _add_cells(draft: Draft, wide: WideTable, nodes: np.ndarray) -> None:
    skipped = {column for link in wide.links for column in link.columns}
    if len(wide.name_columns) == 1:
        skipped.update(wide.name_columns)
    if len(wide.key) == 1 and (wide.key == wide.find_column("id") or not wide.name_columns):
        skipped.update(wide.key)
    for column, cells in wide.table.columns.items():
        if column in skipped:
            continue
        relation = _relation(draft, wide, column)
        held, bare = draft.held_kinds.get(relation), without_signs(cells)
        if held in (Kind.ENTITY, Kind.MEDIATOR) and filled(cells).any():
            raise InputError(f"{relation} is a link; give its --link again", wide.table.path)
        given, valued = filled(cells) & ~matches(cells, MISSING), matches(bare, VALUE)
        # A few added rows say less of a column than those that it had.
        values = held is not Kind.TEXT and (held or 2 * valued.sum() > given.sum())
        declared = column in wide.texts or (column,) == wide.key or matches(cells, CODE).any()
        kind = None if values and not declared else Kind.TEXT
        if kind is None:
            _require_one_sign(wide.table.with_only(column, cells).filter(valued), column)
            cells = pc.if_else(given, bare, blanks(len(cells)))
        add_values(draft, nodes, wide.table.with_only(relation, cells), relation, kind)


def _add_aliases(draft: Draft, wide: WideTable, nodes: np.ndarray) -> None:
    guessed = (column for column in wide.table.columns if _ALIAS_NAME.fullmatch(_plain(column)))
    for column in wide.alias_columns or guessed:
        lists = pc.split_pattern_regex(wide.table.columns[column], r"[|;\r\n]")
        names = pc.utf8_trim_whitespace(lists.flatten())
        owners = nodes[lists.value_parent_indices().to_numpy()]
        keep = filled(names) & ~matches(names, MISSING) & filled(draft.names.take(owners))
        draft.aliases.append((names.filter(keep), owners[keep], np.zeros(keep.sum(), np.float32)))


def _require_one_sign(table: Table, column: str) -> None:
    """Without their signs, amounts in two currencies would be compared as if in one."""
    cells = table.columns[column]
    signs = pc.struct_field(pc.extract_regex(cells, f"(?P<sign>{SIGNS})"), "sign")
    if len(distinct := pc.unique(signs.drop_null())) > 1:
        row = pc.index(signs, distinct[1]).as_py()
        reason = f"but others are in {distinct[0].as_py()}; use one unit, or declare them text"
        raise table.error(row, f"{cells[row].as_py()!r} is in {distinct[1].as_py()}, {reason}")


def _suggest_links(wide: WideTable, tables: Iterable[WideTable]) -> None:
    used = {wide.key, *(link.columns for link in wide.links)}
    for other in tables:
        column = wide.find_column(f"{other.singular} id", f"{other.name} id")
        if column and column not in used and other is not wide:
            logger.warning(
                f"{wide.name}.{column[0]} is read as a value. If it points to {other.name}, "
                f"add --link '{wide.name}.{column[0]}={other.name}'."
            )
