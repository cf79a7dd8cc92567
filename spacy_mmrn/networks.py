"""PyTorch modules inside Thinc models: late sizing, weight averaging and safe saving."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import srsly
import torch
from spacy.tokens import Doc
from thinc.api import Model, Optimizer, PyTorchShim, get_torch_default_device, torch2xp, xp2torch
from thinc.types import Floats2d
from torch import Tensor, nn

from .arrays import Ints
from .errors import MmrnError
from .learning.averaging import WeightAverage

Tok2Vec = Model[list[Doc], list[Floats2d]]
SMALL_TENSOR = 50_000  # elements

# A forked worker hangs in its first parallel operation if its parent has used OpenMP.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


@contextmanager
def one_thread() -> Iterator[None]:
    """For steps too small to gain from torch's threads, which meet after each.

    If another program holds a core, the waiting makes training fifty times as slow.
    """
    if (threads := torch.get_num_threads()) > 1:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if threads > 1:
            torch.set_num_threads(threads)


class Dropout(nn.Module):
    """Dropout at the rate that spaCy's `training.dropout` sets, times `share`."""

    def __init__(self, share: float = 1.0) -> None:
        super().__init__()
        self.share, self.rate = share, 0.0

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return inputs
        # On a CPU this is three times as fast as torch's own, which draws with `bernoulli_`.
        keep = 1 - min(self.rate * self.share, 0.9)
        return inputs * torch.rand_like(inputs).add_(keep).floor_().div_(keep)


def drop_rows(rows: Tensor, rate: float) -> Tensor:
    """Zero whole rows at random. Nothing is rescaled, as rows of zeros occur in prediction too."""
    return rows * (torch.rand(len(rows), 1, device=rows.device) >= rate) if rate else rows


def take_rows(table: Tensor, rows: Ints) -> Tensor:
    # torch's call costs more than a short text, but numpy would copy all of a strided table.
    if table.is_cpu and not torch.is_grad_enabled() and table.is_contiguous():
        return torch.from_numpy(table.numpy(force=table.requires_grad).take(rows, axis=0))
    return table.index_select(0, torch.as_tensor(rows, device=table.device))


def pool(table: Tensor, bounds: Ints, mode: str, rows: Ints | None = None) -> Tensor:
    """The "mean", "max" or "sum" of each group of `rows`, by default the table's in order."""
    device = table.device
    items = (
        torch.arange(len(table), device=device)
        if rows is None
        else torch.as_tensor(rows, device=device)
    )
    starts = torch.as_tensor(bounds[:-1], device=device)
    return nn.functional.embedding_bag(items, table, starts, mode=mode)


def gelu(inputs: Tensor) -> Tensor:
    """On a CPU torch compiles its own for each new shape, which costs more than a small input."""
    if inputs.numel() > SMALL_TENSOR or inputs.requires_grad:
        return nn.functional.gelu(inputs)
    return inputs.mul(0.5**0.5).erf_().add_(1).mul_(inputs).mul_(0.5)


def as_tensor(array: Any) -> Tensor:
    """Thinc's own conversion looks up the default device, which is slow beside a short text."""
    return torch.from_numpy(array) if isinstance(array, np.ndarray) else xp2torch(array)


class NetworkShim(PyTorchShim):
    """Holds the module that `build(**shapes)` makes, once the data has settled its shapes.

    `trained` is the module that takes gradients. `averaged` is the one that predicts and is
    saved: always in evaluation mode, so threads can share it. Whenever its weights change,
    `forget()` is called on each of its modules that has one.

    Its weights go to the pipeline's GPU, if there is one, unless `on_host` is set. Its buffers are
    tables that numpy reads, so they never do.
    """

    def __init__(self, build: Callable[..., nn.Module], *, on_host: bool = False) -> None:
        super().__init__(nn.Module())
        self.build, self.on_host = build, on_host
        self.shapes: dict[str, Any] | None = None
        self._average: WeightAverage | None = None

    def construct(self, **shapes: Any) -> Any:
        """Make a fresh module. `shapes` are saved with the weights, so they must be plain data."""
        device = "cpu" if self.on_host else get_torch_default_device()
        self._model = self.build(**shapes).to(device).eval()
        for module in self._model.modules():
            for name, buffer in module.named_buffers(recurse=False):
                setattr(module, name, buffer.cpu())
        self.shapes, self._average = shapes, None
        return self._model

    @property
    def averaged(self) -> Any:
        return self._model if self._average is None else self._average.network

    def trained(self, dropout: float) -> Any:
        if self._average is None:
            self._average = WeightAverage(self._model)
        for module in self._model.train().modules():
            if isinstance(module, Dropout):
                module.rate = dropout
            elif isinstance(module, nn.LSTM):
                module.flatten_parameters()  # cuDNN wants one block, which each update splits
        return self._model

    def finish_update(self, optimizer: Optimizer) -> None:
        sums = [each.grad.sum() for each in self._model.parameters() if each.grad is not None]
        if sums and not torch.stack(sums).isfinite().all():
            raise MmrnError("Training diverged. Lower training.optimizer.learn_rate.")
        super().finish_update(optimizer)
        # Without a gradient, a module that the next batch doesn't use stays where it is.
        self._model.zero_grad(set_to_none=True)
        if self._average is not None:
            self._average.add(self._model)
            for module in self.averaged.modules():
                if hasattr(module, "forget"):
                    module.forget()

    def to_bytes(self) -> bytes:
        # Plain arrays, where Thinc's own shim would pickle.
        state = {name: value.cpu().numpy() for name, value in self.averaged.state_dict().items()}
        return srsly.msgpack_dumps({"shapes": srsly.json_dumps(self.shapes), "state": state})

    def from_bytes(self, bytes_data: bytes) -> NetworkShim:
        saved: Any = srsly.msgpack_loads(bytes_data)
        shapes: Any = srsly.json_loads(saved["shapes"])
        if shapes is not None:
            state = {name: torch.tensor(value) for name, value in saved["state"].items()}
            self.construct(**shapes).load_state_dict(state)
        return self


def task_model(
    name: str, tok2vec: Tok2Vec, build: Callable[..., nn.Module], *, on_host: bool = False
) -> Model:
    """A component's model: an encoder, and the scorer that `build(width=..., **shapes)` makes.

    Its forward pass only encodes, to one tensor for the batch: the search calls the scorer.
    `build` must pickle, as a class or a `functools.partial` does. A scorer that takes turns with
    its search should be `on_host`: then a GPU's token vectors are copied once, not at each turn.
    """
    shim = NetworkShim(build, on_host=on_host)
    return Model(name, _encode, layers=[tok2vec], shims=[shim], refs={"tok2vec": tok2vec})


def _encode(model: Model, docs: list[Doc], is_train: bool) -> tuple[Tensor, Callable]:
    arrays, backprop = model.get_ref("tok2vec")(docs, is_train)
    arrays = [array for array in arrays if len(array)]  # a transformer's empty ones have no width
    tokens = as_tensor(arrays[0] if len(arrays) == 1 else model.ops.xp.concatenate(arrays))
    device, shim = tokens.device, cast(NetworkShim, model.shims[0])
    tokens = tokens.cpu() if shim.on_host else tokens
    return tokens, lambda gradient: backprop(split_by_doc(gradient.to(device), docs))


def to_host(*tensors: Tensor) -> list[np.ndarray]:
    """Copies as arrays. From a GPU, they come in one transfer."""
    if tensors[0].is_cpu:
        return [tensor.numpy(force=True).copy() for tensor in tensors]
    joined = torch.cat([tensor.detach().flatten() for tensor in tensors]).cpu()
    parts = joined.split([tensor.numel() for tensor in tensors])
    return [part.view_as(tensor).numpy() for part, tensor in zip(parts, tensors, strict=True)]


def split_by_doc(tokens: Tensor, docs: Sequence[Doc]) -> list[Floats2d]:
    array: Any = torch2xp(tokens)
    arrays, start = [], 0
    for doc in docs:
        arrays.append(array[start : start + len(doc)])
        start += len(doc)
    return arrays
