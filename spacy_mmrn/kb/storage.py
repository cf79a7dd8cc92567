"""The stored form of a knowledge base: one Arrow IPC file, which is mapped rather than read.

The file has one row, and each column holds one whole array. The schema's metadata gives the
format's version and a digest of the content. A file is replaced by a rename and never changed,
so a reader sees the old one or the new one, whole.
"""

import hashlib
import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from ..errors import InputError

FILE_NAME = "kb.arrow"
FORMAT_VERSION = 1
METADATA_KEY = b"spacy-mmrn-kb"

Arrays = dict[str, pa.Array]


def to_arrow(array: np.ndarray) -> pa.Array:
    """Wrap an array without copying it; records are stored as their bytes."""
    flat = np.ascontiguousarray(array).reshape(-1)
    return pa.array(flat.view(np.uint8) if flat.dtype.names else flat)


def digest_of(arrays: Arrays, meta: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(meta, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}:{len(array)}".encode())
        for buffer in array.buffers()[1:]:
            digest.update(buffer or b"")
    return digest.hexdigest()


def write(sink: BinaryIO | pa.NativeFile, arrays: Arrays, meta: dict[str, Any]) -> None:
    columns = [pa.LargeListArray.from_arrays([0, len(array)], array) for array in arrays.values()]
    metadata = {METADATA_KEY: json.dumps({**meta, "version": FORMAT_VERSION}, sort_keys=True)}
    batch = pa.record_batch(columns, names=list(arrays), metadata=metadata)
    with pa.ipc.new_file(sink, batch.schema) as writer:
        writer.write_batch(batch)


def read(source: Path | bytes) -> tuple[Arrays, dict[str, Any]]:
    """Map a file, or wrap bytes."""
    place = source if isinstance(source, Path) else "the serialised knowledge base"
    try:
        stream = pa.memory_map(str(source)) if isinstance(source, Path) else pa.BufferReader(source)
        reader = pa.ipc.open_file(stream)
        meta = json.loads((reader.schema.metadata or {})[METADATA_KEY])
        version = meta.pop("version")
        if version <= FORMAT_VERSION:
            batch = reader.get_batch(0)
            batch.validate()
            return {name: batch.column(name).values for name in batch.schema.names}, meta
    except FileNotFoundError:
        raise InputError("there is no knowledge base here", place) from None
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise InputError(f"this is damaged, or not a knowledge base ({error})", place) from None
    message = f"this knowledge base has format {version}; upgrade spacy-mmrn to read it"
    raise InputError(message, place)


def stored_digest(file: Path) -> str | None:
    """The digest of the knowledge base in a file, if there is a sound one."""
    try:
        return read(file)[1].get("digest")
    except InputError:
        return None
