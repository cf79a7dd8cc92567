"""The one way that this package compiles a numba kernel."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

# Widening an argument spares a kernel a second compilation for 32 bits.
int64 = cast(Callable[[Any], int], np.int64)


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile on first call, without the GIL, cached on disk where a folder is writable."""
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:
        return cast(Function, numba.njit(nogil=True, **options)(function))


def float_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel on finite numbers, whose sums may be reordered so that they vectorise."""
    return kernel(function, fastmath=True, error_model="numpy")
