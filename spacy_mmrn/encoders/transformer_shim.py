"""How a transformer runs and is updated. This module needs the `transformers` extra."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, cast

import torch
from spacy_transformers.layers.hf_shim import HFShim
from thinc.api import ArgsKwargs, Optimizer
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

LENGTH_STEP = 32  # word pieces


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than 32 bits."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class TransformerShim(HFShim):
    """Thinc's own mixed precision is float16, and fails when a pipeline trains on a CPU."""

    def __init__(self, objects: Any, learn_rate_share: float, mixed_precision: bool) -> None:
        super().__init__(objects, grad_scaler_config={"enabled": False})
        self.learn_rate_share, self.mixed_precision = float(learn_rate_share), mixed_precision

    def predict(self, inputs: ArgsKwargs) -> Any:
        # Unlike Thinc's, this stays in evaluation mode, so that threads can share the model.
        self._model.eval()
        with torch.no_grad():
            return self._run(inputs)

    def begin_update(self, inputs: ArgsKwargs) -> tuple[Any, Callable]:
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
            run = self._run_by_length if self.device.type == "cpu" else self._states
            return BaseModelOutput(last_hidden_state=run(inputs.kwargs))

    def _states(self, inputs: dict[str, Tensor]) -> Tensor:
        return self._model(**inputs).last_hidden_state.float()

    def _run_by_length(self, inputs: dict[str, Tensor]) -> Tensor:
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
