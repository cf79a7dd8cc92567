"""Reading compressed files as text, and writing files so that a failure leaves no half of one."""

import codecs
import functools
import gzip
import io
import json
import logging
import lzma
import re
import shutil
import tempfile
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from .errors import InputError

AnyPath = str | PathLike[str]

MAX_LINE_LENGTH = 20_000_000

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
# No Western word has this many bytes outside ASCII in a row, but many in other scripts do.
_OTHER_SCRIPT = re.compile(rb"[\xa1-\xff]{6}")

logger = logging.getLogger("spacy")


def format_suffix(path: AnyPath) -> str:
    """The suffix that names the format, in lower case: `.jsonl` for `Train.JSONL.gz`."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in _OPENERS else name.suffix


@contextmanager
def open_binary(path: AnyPath) -> Iterator[io.BufferedReader]:
    """Open a plain, .gz or .xz file. A missing or damaged one raises `InputError`."""
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    try:
        with opener(path, "rb") as stream:
            yield stream
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"can't be read: {reason}", path) from None


@contextmanager
def open_text(path: AnyPath, *, newline: str | None = None) -> Iterator[io.TextIOWrapper]:
    """Open UTF-8, -16 or -32 text. Other bytes are read as Windows-1252, with a warning."""
    refuse_workbook(path)
    with open_binary(path) as stream:
        # Despite its home, this function looks only at the byte-order mark and at zero bytes.
        encoding = json.detect_encoding(stream.peek(4)[:4])
        try:
            yield io.TextIOWrapper(stream, encoding, _western_handler(path), newline)
        except UnicodeError:
            line = _first_foreign_line(path) if encoding.startswith("utf-8") else None
            message = "is not text in a known encoding; save it as UTF-8"
            raise InputError(message, path, line) from None


def refuse_workbook(path: AnyPath) -> None:
    """Judge by the content too, as some programs export plain text under the name .xls."""
    if format_suffix(path) in _WORKBOOKS:
        with open_binary(path) as stream:
            if stream.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                raise InputError("a workbook can't be read; save each sheet as CSV UTF-8", path)


def _first_foreign_line(path: AnyPath) -> int | None:
    """The first that isn't UTF-8. Text is decoded by the block, so an error can't tell."""
    with open_binary(path) as stream:
        lines = enumerate(iter(lambda: stream.readline(4 * MAX_LINE_LENGTH), b""), 1)
        return next((n for n, line in lines if line.decode(errors="ignore").encode() != line), None)


def _western_handler(path: AnyPath) -> str:
    """Register a codec error handler that can name this file in its warning."""

    def decode(error: UnicodeError) -> tuple[str, int]:
        if not isinstance(error, UnicodeDecodeError) or error.encoding != "utf-8":
            raise error
        run = _OTHER_SCRIPT.match(error.object, error.start)
        if run and len(set(run[0])) > 3:  # a repeated letter is only emphasis
            raise error
        warn_once(
            f"{path} is not UTF-8, so it is read as Windows-1252 (Latin-1). "
            "If it has another encoding, its letters are misread: save it as UTF-8."
        )
        return error.object[error.start : error.end].decode("cp1252"), error.end

    name = f"spacy_mmrn:{Path(path).as_posix()!a}"
    codecs.register_error(name, decode)
    return name


def read_lines(path: AnyPath) -> Iterator[tuple[int, str]]:
    """Yield each line's number, from 1, and its text without the line ending."""
    with open_text(path) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_LENGTH + 1), ""), 1):
            line = line.removesuffix("\n")
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(f"a line may hold {MAX_LINE_LENGTH:,} characters", path, number)
            if "\0" in line:
                raise InputError("holds a zero byte, so it is not a text file", path, number)
            # Joined files keep a byte-order mark at the start of each part.
            yield number, line.removeprefix("\ufeff")


@contextmanager
def atomic_output(path: AnyPath, *, slow: bool = False) -> Iterator[io.BufferedWriter]:
    """Write bytes, compressed as the suffix says. The file appears only when it is whole.

    A `slow` job writes to a nameless file, which is copied at the end. So even if its process is
    killed, it leaves no draft.
    """
    target = Path(path)
    compress = _OPENERS.get(target.suffix.lower())
    if target.exists() and not target.is_file():
        raise InputError("can't be written: it is not an ordinary file", path)
    target = target.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file: Any = tempfile.TemporaryFile(dir=target.parent) if slow else _create(draft, target)  # noqa: SIM115
    except OSError as error:
        raise InputError(f"can't be written: {error.strerror}", path) from None
    try:
        with file:
            with compress(file, "wb") if compress else nullcontext(file) as stream:
                yield stream
            if slow:
                file.seek(0)
                with _create(draft, target) as copy:
                    shutil.copyfileobj(file, copy)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _create(draft: Path, target: Path) -> io.BufferedWriter:
    """With the permissions of the file that it will replace, so that a private one stays so."""
    file = draft.open("wb")
    with suppress(OSError):  # there is none, or the file system has no permissions
        shutil.copymode(target, draft)
    return file


def write_text(path: AnyPath, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_output(path) as stream:
        stream.write(text.encode())


@functools.lru_cache(maxsize=1024)
def warn_once(message: str) -> None:
    """Log a warning the first time only: training reads the same file again and again."""
    logger.warning(message)
