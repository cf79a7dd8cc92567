"""JSON Lines: one document a line."""

import json
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from ..files import AnyPath, read_lines
from .fields import parse_record
from .records import Record

MAX_NESTING = 100


def read_jsonl(path: AnyPath) -> Iterator[Record]:
    for number, line in read_lines(path):
        if line.strip():
            yield parse_record(parse_json(line, path, number), path, number)


def parse_json(source: str, path: AnyPath, line: int) -> Any:
    too_deep = InputError(f"JSON may be nested {MAX_NESTING} deep", path, line)
    try:
        value = json.loads(source)
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise InputError(f"not JSON Lines (one object a line): {problem}", path, line) from None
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
