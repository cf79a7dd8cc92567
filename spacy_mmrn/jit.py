"""The one way that this package compiles a numba kernel."""

import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np

# Widening an argument spares a kernel a second compilation for 32 bits.
int64 = cast(Callable[[Any], int], np.int64)


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile on first call, without the GIL, cached on disk where a folder is writable."""
    # numba notices changes to a kernel's own file only, and names its cache after the function.
    function.__qualname__ += f"_{_checksum(Path(function.__code__.co_filename)):x}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:
        return cast(Function, numba.njit(nogil=True, **options)(function))


@cache
def _checksum(path: Path) -> int:
    """Of a module and of those that it imports from this package, directly or not."""
    files, checksum = [path], 0
    for file in files:
        source = file.read_bytes() if file.is_file() else b""
        checksum = zlib.crc32(source, checksum)
        for dots, name in re.findall(r"(?m)^from (\.+)([\w.]*) import", source.decode()):
            target = file.parents[len(dots) - 1].joinpath(*name.split("."))
            target = target / "__init__.py" if target.is_dir() else target.with_suffix(".py")
            files += [] if target in files else [target]
    return checksum


def float_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel on finite numbers, whose sums may be reordered so that they vectorise."""
    return kernel(function, fastmath=True, error_model="numpy")
