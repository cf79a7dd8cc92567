"""Writing documents as JSON Lines."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ..files import AnyPath, atomic_output


def write_corpus(path: AnyPath, lines: Iterable[Mapping[str, Any]]) -> int:
    """Stream lines to a plain, .gz or .xz file, atomically, and return how many there were."""
    count = 0
    with atomic_output(path, slow=True) as stream:
        for line in lines:
            # Half a surrogate pair, passed through in `meta`, goes back to its JSON escape.
            stream.write(json.dumps(line, ensure_ascii=False).encode(errors="backslashreplace"))
            stream.write(b"\n")
            count += 1
    return count
