"""How a transformer runs and is updated. This module needs the `transformers` extra."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, cast

import torch
from spacy_transformers.layers.hf_shim import HFShim
from thinc.api import ArgsKwargs, Optimizer
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from ..errors import MmrnError

LENGTH_STEP = 32  # word pieces
MOST_REMEMBERED_BYTES = 2**31

type Inputs = dict[str, Tensor]


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than 32 bits."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def freeze(model: Any, n_layers: int) -> None:
    """Leave only the layers above the lowest `n_layers` to learn."""
    depth, learning = model.config.num_hidden_layers, nn.ModuleList()
    if n_layers < depth:
        stacks = [m for m in model.modules() if isinstance(m, nn.ModuleList) and len(m) == depth]
        if len(stacks) != 1:
            raise MmrnError(
                f"A {model.config.model_type} model has no plain stack of layers to freeze a part "
                f"of. Set frozen_layers to 0 or {depth}."
            )
        learning.extend(stacks[0][n_layers:])
    model.requires_grad_(False)
    learning.requires_grad_(True)


class Memory:
    """What a wholly frozen transformer gave for each window, so that only one epoch pays for it."""

    def __init__(self) -> None:
        self.states: dict[bytes, Tensor] = {}
        self.room = MOST_REMEMBERED_BYTES

    def recall(self, run: Callable[[Inputs], Tensor], inputs: Inputs) -> Tensor:
        mask = inputs["attention_mask"].bool()
        keys = [
            ids[used].numpy().tobytes() for ids, used in zip(inputs["input_ids"], mask, strict=True)
        ]
        rows = [self.states.get(key) for key in keys]
        if new := [n for n, row in enumerate(rows) if row is None]:
            fresh = run({name: table[new] for name, table in inputs.items()})
            for n, padded in zip(new, fresh, strict=True):
                rows[n] = row = padded[mask[n]]
                if row.nbytes <= self.room:
                    self.states[keys[n]] = row
                    self.room -= row.nbytes
        pieces = torch.cat(cast(list[Tensor], rows))
        return pieces.new_zeros(*mask.shape, pieces.shape[1]).index_put_((mask,), pieces)


class TransformerShim(HFShim):
    """Thinc's own mixed precision is float16, and fails when a pipeline trains on a CPU."""

    def __init__(
        self, objects: Any, learn_rate_share: float, mixed_precision: bool, frozen_layers: int
    ) -> None:
        super().__init__(objects, grad_scaler_config={"enabled": False})
        self.learn_rate_share, self.mixed_precision = float(learn_rate_share), mixed_precision
        self.frozen_layers = frozen_layers
        self.memory: Memory | None = None

    def from_bytes(self, bytes_data: bytes) -> Any:
        self.memory = None
        return super().from_bytes(bytes_data)

    def predict(self, inputs: ArgsKwargs) -> Any:
        # Unlike Thinc's, this stays in evaluation mode, so that threads can share the model.
        self._model.eval()
        with torch.no_grad():
            return self._run(inputs)

    def begin_update(self, inputs: ArgsKwargs) -> tuple[Any, Callable]:
        if self.frozen_layers > 0:
            freeze(self._model, self.frozen_layers)
        if not any(weights.requires_grad for weights in self._model.parameters()):
            self.memory = self.memory or Memory()
            return self.predict(inputs), lambda _: inputs
        self._model.train()

        def backprop(gradients: ArgsKwargs) -> ArgsKwargs:
            torch.autograd.backward(*gradients.args, **gradients.kwargs)
            return inputs

        return self._run(inputs), backprop

    def _run(self, inputs: ArgsKwargs) -> Any:
        if self._model.dtype != torch.float32:
            # transformers loads a checkpoint as it was stored, and 16 bits lose small updates.
            self._model.float().config.dtype = torch.float32
        is_mixed = self.mixed_precision and has_bfloat16(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=is_mixed):
            run: Callable[[Inputs], Tensor] = self._states
            if self.device.type == "cpu":
                run = self._run_by_length
                run = partial(self.memory.recall, run) if self.memory else run
            return BaseModelOutput(last_hidden_state=run(inputs.kwargs))

    def _states(self, inputs: Inputs) -> Tensor:
        return self._model(**inputs).last_hidden_state.float()

    def _run_by_length(self, inputs: Inputs) -> Tensor:
        """A CPU pays for every padded piece, so windows of like length run apart from the rest."""
        mask = inputs["attention_mask"]
        n_pieces = mask.shape[1]
        ends = (mask * torch.arange(1, n_pieces + 1)).amax(dim=1)
        lengths = (ends / LENGTH_STEP).ceil().long() * LENGTH_STEP
        states = torch.zeros(*mask.shape, self._model.config.hidden_size)
        for length in lengths.unique().tolist():
            cells = lengths == length, slice(length)
            states[cells] = self._states({name: table[cells] for name, table in inputs.items()})
        return states

    def finish_update(self, optimizer: Optimizer) -> None:
        # Thinc would clip some 200 tensors one by one, and wait for the GPU at each.
        if optimizer.grad_clip:
            torch.nn.utils.clip_grad_norm_(self._model.parameters(), optimizer.grad_clip)
        unclipped = copy(optimizer)  # shares its moments
        unclipped.grad_clip = 0.0
        super().finish_update(cast(Optimizer, partial(unclipped, lr_scale=self.learn_rate_share)))
