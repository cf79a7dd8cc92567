"""JSON Lines, with one document a line, and .json files that hold one array of documents."""

import json
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from ..files import AnyPath, open_text, read_lines
from .fields import parse_record
from .records import Record

MAX_NESTING = 100
MAX_ARRAY_LENGTH = 200_000_000  # characters; an array can't be streamed


def read_jsonl(path: AnyPath) -> Iterator[Record]:
    for number, line in read_lines(path):
        if line.strip():
            yield parse_record(parse_json(line, path, number), path, number)


def read_json_array(path: AnyPath) -> Iterator[Record]:
    with open_text(path) as stream:
        source = stream.read(MAX_ARRAY_LENGTH + 1)
    if len(source) > MAX_ARRAY_LENGTH:
        raise InputError(f"has over {MAX_ARRAY_LENGTH:,} characters; save it as JSON Lines", path)
    for number, item in enumerate(parse_json(source, path), 1):
        yield parse_record(item, f"{path}, document {number}")


def parse_json(source: str, path: AnyPath, line: int | None = None) -> Any:
    too_deep = InputError(f"JSON may be nested {MAX_NESTING} deep", path, line)
    try:
        value = json.loads(source)
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        hint = "; a document must fit on one line" if source.strip() == "{" else ""
        raise InputError(f"not valid JSON: {problem}{hint}", path, line or error.lineno) from None
    except ValueError:
        raise InputError("a number has too many digits", path, line) from None
    except RecursionError:
        raise too_deep from None
    if source.count("[") + source.count("{") > MAX_NESTING and _depth(value) > MAX_NESTING:
        raise too_deep
    return value


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while containers := [item for item in level if isinstance(item, list | dict)]:
        depth += 1
        level = [
            child
            for item in containers
            for child in (item.values() if type(item) is dict else item)
        ]
    return depth
