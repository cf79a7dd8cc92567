"""The one reader of CSV and TSV files, columnar so that millions of rows take seconds."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .errors import InputError
from .files import open_text

SEPARATORS = "\t,;|"
HEAD_LENGTH = 1 << 17  # the separator and the header are looked for in this much of the file
BLOCK_BYTES = 1 << 24  # also the longest row
STRING = pa.large_string()
FENCE = "```"  # round a table that was copied from Markdown

ROW_NAME = "row name"  # an unnamed first column, as R and pandas write one

Ragged = list[tuple[int, list[str]]]

csv.field_size_limit(max(csv.field_size_limit(), BLOCK_BYTES))


@dataclass(frozen=True)
class Table:
    """Named columns of strings, with the line on which each row starts. A blank cell is ""."""

    columns: dict[str, pa.Array]
    path: Path | str
    lines: np.ndarray
    separator: str = "\t"

    @classmethod
    def from_columns(cls, columns: Mapping[str, Iterable[str]], source: Path | str) -> Table:
        """A table that no file holds; its "lines" are row numbers."""
        arrays = {name: pa.array(cells, STRING) for name, cells in columns.items()}
        size = max(map(len, arrays.values()), default=0)
        return cls(arrays, source, np.arange(1, size + 1))

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, name: str) -> pa.Array:
        """The column, or blanks where the table lacks it."""
        if name in self.columns:
            return self.columns[name]
        return pa.repeat(pa.scalar("", STRING), len(self))

    def require(self, *names: str) -> None:
        missing = [name for name in names if name not in self.columns]
        if missing and self.columns:
            found = ", ".join(map(repr, self.columns))
            raise InputError(f"the header has no column {missing[0]!r}; it has {found}", self.path)

    def with_only(self, name: str, cells: pa.Array) -> Table:
        return replace(self, columns={name: cells})

    def filter(self, keep: np.ndarray) -> Table:
        if keep[: (size := int(keep.sum()))].all():  # only the end goes, so nothing is copied
            columns = {name: cells[:size] for name, cells in self.columns.items()}
            return replace(self, columns=columns, lines=self.lines[:size])
        columns = {name: cells.filter(pa.array(keep)) for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[keep])

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        lines = iter(self.lines.tolist())
        for batch in pa.table(self.columns).to_batches(max_chunksize=1024):
            for row in batch.to_pylist():
                yield next(lines), row

    def error(self, row: int, message: str) -> InputError:
        return InputError(message, self.path, int(self.lines[row]))


def mask(booleans: pa.Array) -> np.ndarray:
    """Arrow's booleans as numpy's."""
    return booleans.to_numpy(zero_copy_only=False)


def filled(cells: pa.Array) -> np.ndarray:
    return pc.binary_length(cells).to_numpy() > 0


def read_table(path: Path | str, expected: Collection[str] = (), *, trim: bool = True) -> Table:
    """Read a table with a header row, plain or compressed.

    The separator, a title above the header and empty rows are seen to. Headers among `expected`
    match in any case. With `trim`, cells lose their surrounding spaces.
    """
    path = Path(path)
    try:
        with open_text(path, newline="") as stream:
            head = stream.read(HEAD_LENGTH)
            if "\0" in head:
                line = head.count("\n", 0, head.index("\0")) + 1
                raise InputError("holds a zero byte, so it is not a text file", path, line)
            if not head.strip():
                return Table.from_columns({}, path)
            data = _encode(head, stream)
        layout = _find_layout(head, _quotes_tabs(data), expected, path)
        if layout.quoted:
            _require_closed_quotes(data, layout.separator, path)
        cells, ragged = _parse(data, layout)
        del data
    except (pa.ArrowInvalid, csv.Error) as error:
        raise InputError(f"this can't be read as a table: {str(error)[:200]}", path) from None
    for at in range(len(cells)):  # one at a time, which halves the peak of memory
        cells[at] = _insert_cells(cells[at].combine_chunks(), at, ragged)
    lines = _number_lines(cells, ragged, layout, path)
    for at in range(len(cells) if trim else 0):
        cells[at] = pc.utf8_trim_whitespace(cells[at])
    table = Table(_name_columns(cells, layout, expected, path), path, lines, layout.separator)
    used = np.zeros(len(table), dtype=bool)
    for column in table.columns.values():
        used |= filled(column if trim else pc.utf8_trim_whitespace(column))
    if head.lstrip().startswith(FENCE) and used.any():
        last = int(used.nonzero()[0][-1])
        used[last] = cells[0][last].as_py().strip() != FENCE
    return table.filter(used)


@dataclass(frozen=True)
class _Layout:
    separator: str
    quoted: bool
    header: list[str]
    header_line: int

    def split(self, text: str) -> list[str]:
        return next(_records(text, self.separator, self.quoted), [])


def _records(text: str, separator: str, quoted: bool) -> Any:
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, quoting=quoting)  # type: ignore[arg-type]


def _encode(head: str, rest: io.TextIOBase) -> bytearray:
    data = bytearray(head.encode())
    while text := rest.read(BLOCK_BYTES):
        data += text.encode()
    data += b"\n\n"  # an empty last row, as Arrow needs one row
    return data


def _quoted_cell(separator: str, barred: str = "") -> str:
    return rf'(?<![^{separator}\r\n])"(?:[^"{barred}]++|"")*+"'


def _stray_quote(data: bytearray, separator: str, *allowed: str) -> int | None:
    """Where a cell first opens with a quote that doesn't close at its end."""
    whole, inner = _quoted_cell(separator) + rf"(?=[{separator}\r\n])", rf'(?<=[^{separator}\r\n])"'
    sound = re.match(f'(?:[^"]++|{"|".join([whole, inner, *allowed])})*+'.encode(), data)
    return sound.end() if sound and sound.end() < len(data) else None


def _quotes_tabs(data: bytearray) -> bool:
    """In TSV a quote is usually text. It is syntax if all are well formed and one was needed."""
    if data.startswith(b'"'):
        return True
    if b'"' not in data or _stray_quote(data, "\t") is not None:
        return False
    cells = re.finditer(_quoted_cell("\t").encode(), data)
    return any(re.search(rb'[",\t\n]', cell[0][1:-1]) for cell in cells)


def _require_closed_quotes(data: bytearray, separator: str, path: Path) -> None:
    """Arrow would close a stray quote at the next one, and take the rows between for one cell."""
    harmless = _quoted_cell(separator, r"\r\n"), _quoted_cell(separator) + "(?= +[,;|\t\r\n])"
    if (at := _stray_quote(data, separator, *harmless)) is not None:
        line = len(data[: at + 1].splitlines())
        raise InputError("a quote opens here and doesn't close at the end of a cell", path, line)


def _find_layout(head: str, quotes_tabs: bool, expected: Collection[str], path: Path) -> _Layout:
    """Pick the separator and header that name most expected columns, or else fit most rows."""
    options = []
    for separator in SEPARATORS:
        quoted = separator != "\t" or quotes_tabs
        reader = _records(head, separator, quoted)
        records = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))][:200]
        widths = Counter(len(cells) for _, cells in records)
        width = max(widths, key=lambda size: (widths[size], size), default=1)
        for position, (line, cells) in enumerate(records[:20]):
            named = sum(cell.strip().lower() in expected for cell in cells)
            used = sum(bool(cell.strip()) for cell in cells)
            used += len(cells) == width == used + 1 and not cells[0]  # an unnamed first column
            fits = used > 1 and 2 * used > width > 1
            fit = (len(records) - widths[1], widths[width]) if fits else ()
            merit = (named, fit, -position, used > 1 and width)
            options.append((merit, _Layout(separator, quoted, cells, line)))
    if not options:
        raise InputError("there is no header row", path)
    return max(options, key=lambda option: option[0])[1]


def _parse(data: bytearray, layout: _Layout) -> tuple[list[Any], Ragged]:
    """The columns, and the rows whose width differs from the header's, with their positions."""
    ragged: list[tuple[int, str]] = []

    def set_aside(row: Any) -> str:
        ragged.append((row.number - layout.header_line - 1, row.text))
        return "skip"

    names = [str(position) for position in range(len(layout.header))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)),
        pyarrow.csv.ReadOptions(
            column_names=names,
            skip_rows=layout.header_line,
            use_threads=False,  # row numbers are only known to a single thread
            block_size=BLOCK_BYTES,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator,
            quote_char='"' if layout.quoted else False,
            newlines_in_values=layout.quoted,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, STRING)),
    )
    return table.columns, [(position, layout.split(text)) for position, text in ragged]


def _number_lines(cells: list[pa.Array], ragged: Ragged, layout: _Layout, path: Path) -> np.ndarray:
    lines = np.arange(len(cells[0])) + layout.header_line + 1
    if layout.quoted:
        breaks = sum(pc.count_substring(column, "\n").to_numpy() for column in cells)
        lines += np.cumsum(breaks) - breaks
    for position, row in ragged:
        if any(map(str.strip, row[len(cells) :])):
            message = f"the row has {len(row)} cells, but the header has {len(cells)}"
            raise InputError(message, path, int(lines[position]))
    return lines


def _insert_cells(column: pa.Array, at: int, ragged: Ragged) -> pa.Array:
    """Put back a column's part of the ragged rows. Short ones end in blanks."""
    if not ragged:
        return column
    size, added = len(column), np.arange(len(ragged))
    order = np.insert(np.arange(size), [position for position, _ in ragged] - added, size + added)
    cells = pa.array([row[at] if at < len(row) else "" for _, row in ragged], STRING)
    return pa.concat_arrays([column, cells]).take(order)


def _name_columns(
    cells: list[pa.Array], layout: _Layout, expected: Collection[str], path: Path
) -> dict[str, pa.Array]:
    columns: dict[str, pa.Array] = {}
    for number, (heading, column) in enumerate(zip(layout.header, cells, strict=True), start=1):
        name = heading.strip()
        name = name.lower() if name.lower() in expected else name
        if name in columns:
            raise InputError(f"two columns are named {name!r}", path, layout.header_line)
        if name:
            columns[name] = column
        elif number == 1:
            if not mask(pc.match_substring_regex(column, r"^\s*[0-9]*\s*$")).all():  # no mere index
                columns[ROW_NAME] = column
        elif filled(column).any():
            value = column[int(filled(column).argmax())].as_py()
            message = f"column {number} has values but no name; the first is {value!r:.60}"
            raise InputError(message, path, layout.header_line)
    return columns
