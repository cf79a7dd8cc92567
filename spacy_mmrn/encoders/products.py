"""Matrix products for prediction on a CPU, with weights that are laid out once.

Torch lays them out again at each call, and its BLAS runs at half speed on AMD processors.
"""

from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor, nn

from ..arrays import Floats
from ..jit import kernel

PANEL = 16  # outputs
# A tile's sums stay in registers: this many rows of one panel, or this many panels of one row.
TILE_ROWS, TILE_PANELS = 6, 4
# The rows that pass over the weights together, few enough to stay in the nearest cache.
BLOCK_ROWS = 8 * TILE_ROWS


def predicts_on_cpu(module: nn.Module, inputs: Tensor) -> bool:
    return not module.training and inputs.is_cpu and not torch.is_grad_enabled()


def lay_out(weights: Tensor) -> Floats:
    """(outputs, inputs) weights as (panels, inputs, PANEL), padded with zeros."""
    padded = nn.functional.pad(weights, (0, 0, 0, -len(weights) % PANEL))
    return padded.unflatten(0, (-1, PANEL)).transpose(1, 2).contiguous().numpy(force=True)


class Affine(NamedTuple):
    panels: Floats
    biases: Floats

    @classmethod
    def of(cls, weights: Tensor, biases: Tensor | None) -> Affine:
        biases = torch.zeros(len(weights)) if biases is None else biases
        padded = nn.functional.pad(biases, (0, -len(biases) % PANEL))
        return cls(lay_out(weights), padded.numpy(force=True))

    def __call__(self, rows: Tensor) -> Floats:
        """(rows, outputs), with the padding."""
        if rows.shape[1] != self.panels.shape[1]:  # the kernel checks no bounds
            raise ValueError(f"Expected {self.panels.shape[1]} inputs, not {rows.shape[1]}.")
        return _apply(np.ascontiguousarray(rows.numpy(), np.float32), *self)


class Dense(nn.Linear):
    """A linear layer on rows. Call `forget` after changing its weights."""

    def forward(self, rows: Tensor) -> Tensor:
        if predicts_on_cpu(self, rows):
            return torch.from_numpy(self._affine(rows)[:, : self.out_features])
        return super().forward(rows)

    @cached_property
    def _affine(self) -> Affine:
        return Affine.of(self.weight, self.bias)

    def forget(self) -> None:
        vars(self).pop("_affine", None)


@kernel
def _apply(rows: Floats, panels: Floats, biases: Floats) -> Floats:
    sums = np.empty((len(rows), len(biases)), np.float32)
    for first in range(0, len(rows), BLOCK_ROWS):
        end = min(first + BLOCK_ROWS, len(rows))
        for row in range(first, end):
            for output in range(len(biases)):
                sums[row, output] = biases[output]
        add_product(sums[first:end], rows[first:end], panels)
    return sums


@kernel
def add_product(sums: Floats, rows: Floats, panels: Floats) -> None:
    """`sums += rows @ weights.T`. A row's result doesn't depend on the other rows."""
    tiled_rows, tiled_panels = len(rows) - len(rows) % TILE_ROWS, len(panels) // TILE_PANELS
    for panel in range(len(panels)):
        for row in range(0, tiled_rows, TILE_ROWS):
            _add_tall_tile(sums, rows, panels, row, panel)
    for row in range(tiled_rows, len(rows)):
        for tile in range(tiled_panels):
            _add_wide_tile(sums, rows, panels, row, tile * TILE_PANELS)
        for panel in range(tiled_panels * TILE_PANELS, len(panels)):
            _add_small_tile(sums, rows, panels, row, panel)


def _tile_adder(n_rows: int, n_panels: int) -> Any:
    """numba won't keep a tile in vector registers by itself, so this writes its LLVM code."""
    vector = ir.VectorType(ir.FloatType(), PANEL)
    first_element = ir.VectorType(ir.IntType(32), PANEL)(None)
    matrix, cube = types.float32[:, ::1], types.float32[:, :, ::1]
    cells, fused = list(product(range(n_rows), range(n_panels))), ["contract"]

    def write(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        kinds = signature.args[:3]
        sums, rows, panels = (
            (kind, context.make_array(kind)(context, code, value))
            for kind, value in zip(kinds, arguments, strict=False)
        )
        index = arguments[3].type
        row = [code.add(arguments[3], index(step)) for step in range(n_rows)]
        panel = [code.add(arguments[4], index(step)) for step in range(n_panels)]

        def address(array: Any, *place: Any) -> Any:
            return cgutils.get_item_pointer(context, code, array[0], array[1], place)

        def vector_at(array: Any, *place: Any) -> Any:
            return code.bitcast(address(array, *place), vector.as_pointer())

        homes = [vector_at(sums, row[r], code.mul(panel[p], index(PANEL))) for r, p in cells]
        totals = [cgutils.alloca_once_value(code, code.load(home, align=4)) for home in homes]
        with cgutils.for_range(code, code.extract_value(rows[1].shape, 1)) as loop:
            for (r, p), total in zip(cells, totals, strict=True):
                weights = code.load(vector_at(panels, panel[p], loop.index, index(0)), align=4)
                value = code.load(address(rows, row[r], loop.index))
                values = code.insert_element(vector(None), value, index(0))
                values = code.shuffle_vector(values, values, first_element)
                products = code.fmul(values, weights, flags=fused)
                code.store(code.fadd(code.load(total), products, flags=fused), total)
        for home, total in zip(homes, totals, strict=True):
            code.store(code.load(total), home, align=4)

    def add_tile(context: Any, sums: Any, rows: Any, panels: Any, row: Any, panel: Any) -> Any:
        return types.void(matrix, matrix, cube, types.intp, types.intp), write

    return intrinsic(add_tile)


_add_tall_tile = _tile_adder(TILE_ROWS, 1)
_add_wide_tile = _tile_adder(1, TILE_PANELS)
_add_small_tile = _tile_adder(1, 1)
