"""Columns of cells to literals, with numbers and dates spelt as spreadsheets spell them."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...tables import Table, mask
from .. import spellings
from ..draft import Draft
from ..literals import Kind, Literal, parse_literal
from ..problems import warn
from ..spellings import COMMA, NUMERIC_DATE, POINT, UNSIGNING, WORDY_DATE


def without_signs(cells: pa.Array) -> pa.Array:
    """Drop a currency or percent sign, and write a minus as a hyphen."""
    for pattern, replacement in UNSIGNING:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return mask(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def number_literals(
    draft: Draft, table: Table, column: str, declared: Kind | None = None
) -> np.ndarray:
    """The object for each cell of a column that holds one relation's values."""
    literals, rows = read_literals(table, column, declared)
    odd = np.array([literal.kind is Kind.TEXT for literal in literals], bool)[rows]
    if declared is not Kind.TEXT and (declared or 2 * odd.sum() < len(odd)):
        warn(
            table,
            odd,
            lambda row: f"{literals[rows[row]].text!r} is no number or date, so it stays text",
        )
    return np.array(list(map(draft.literal, literals)), np.int32)[rows]


def read_literals(
    table: Table, column: str, declared: Kind | None
) -> tuple[list[Literal], np.ndarray]:
    """A column's distinct literals, and which of them each row holds."""
    encoded = pc.dictionary_encode(table.columns[column])
    cells, rows = encoded.dictionary, encoded.indices.to_numpy()
    texts = cells.to_pylist()

    def refuse(cell: int, reason: str) -> Exception:
        return table.error(int(np.argmax(rows == cell)), f"{texts[cell]!r} {reason}")

    if declared is not Kind.TEXT:
        _respell_numbers(cells, texts, refuse, commas_likely=table.separator == ";")
        _respell_dates(cells, texts, refuse)
    return [parse_literal(text, declared) for text in texts], rows


Refusal = Callable[[int, str], Exception]


def _respell_numbers(
    cells: pa.Array, texts: list[str], refuse: Refusal, commas_likely: bool
) -> None:
    """Tell the decimal mark from the whole column; it is an error where nothing tells."""
    point, comma = matches(cells, POINT), matches(cells, COMMA)
    says_point, says_comma = (point & ~comma).any(), (comma & ~point).any()
    if says_point and says_comma:
        reason = "has a decimal comma, but other values have a decimal point; use one of them"
        raise refuse(int(np.argmax(comma & ~point)), reason)
    if not says_point and not says_comma:
        unclear = point & matches(cells, r".*[,.].*" if commas_likely else r".*,.*")
        if unclear.any():
            reason = "could hold a decimal mark or a thousands separator; write 1234 or 1.2340"
            raise refuse(int(np.argmax(unclear)), reason)
    marks = spellings.FROM_COMMA if says_comma else spellings.FROM_POINT
    for cell in np.flatnonzero(comma if says_comma else point).tolist():
        texts[cell] = texts[cell].translate(marks)


def _respell_dates(cells: pa.Array, texts: list[str], refuse: Refusal) -> None:
    for cell in np.flatnonzero(matches(cells, WORDY_DATE)).tolist():
        texts[cell] = spellings.wordy_date(texts[cell])
    numeric = np.flatnonzero(matches(cells, NUMERIC_DATE)).tolist()
    if 2 * len(numeric) <= len(texts):  # a few among other text are codes or version numbers
        return
    parts = [re.findall(NUMERIC_DATE, texts[cell])[0] for cell in numeric]
    day_first = any(int(first) > 12 for first, *_ in parts)
    month_first = any(int(second) > 12 for _, second, *_ in parts)
    for cell, (first, second, year, _) in zip(numeric, parts, strict=True):
        if len(year) < 4 or (day_first == month_first and int(first) != int(second)):
            reason = "could be more than one date; write dates as 2024-01-31, or declare them text"
            raise refuse(cell, reason)
        texts[cell] = spellings.numeric_date(texts[cell], day_first)
