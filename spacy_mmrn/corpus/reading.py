"""One reader for every corpus format."""

from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from ..files import AnyPath, format_suffix, read_lines
from .columns import find_layout
from .conll import read_conll
from .docbin import read_docbin
from .jsonl import read_json_array, read_jsonl
from .records import Record
from .spreadsheets import is_header, read_spreadsheet

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_CONLL_SUFFIXES = (".conll", ".iob", ".bio")


def read_corpus(path: AnyPath, *, plain_text: bool = False) -> Iterator[Record]:
    """Stream the documents of a file, or of a folder's files in the order of their names.

    With `plain_text`, a file in no corpus format is read as a document a line.
    """
    for file in corpus_files(path):
        yield from _read_file(file, plain_text)


def corpus_files(path: AnyPath) -> list[Path]:
    root = Path(path)
    if not root.exists():
        raise InputError("there is no such file or folder", path)
    if root.is_file():
        return [root]
    if not root.is_dir():
        raise InputError("a corpus is read more than once, so it must be a file, not a pipe", path)
    return sorted(
        file
        for file in root.rglob("*")
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(root).parts)
    )


def _read_file(path: Path, plain_text: bool) -> Iterator[Record]:
    suffix = format_suffix(path)
    if suffix == ".spacy":
        return read_docbin(path)
    if suffix == ".csv":
        return read_spreadsheet(path)
    first_line = next((line.strip() for _, line in read_lines(path) if line.strip()), "")
    if suffix in _JSON_SUFFIXES and first_line.startswith("["):
        return read_json_array(path)
    if suffix in _JSON_SUFFIXES or first_line.startswith(('{"', '{ "')):
        return read_jsonl(path)
    if layout := find_layout(path):
        return read_conll(path, layout)
    if first_line and (suffix == ".tsv" or is_header(first_line)):
        return read_spreadsheet(path)
    if plain_text and suffix not in _CONLL_SUFFIXES:
        return (
            Record(line, fields={"text": line}, path=path, line=number)
            for number, line in read_lines(path)
        )
    if not first_line:
        return iter(())
    formats = "JSON Lines, CSV, TSV, .spacy, or CoNLL columns with tags such as O and B-PER"
    hint = "Plain text needs a list of names: --paths.names to train, or --names to check"
    raise InputError(f"is in none of the corpus formats: {formats}. {hint}", path)
