"""Loading a pipeline for a command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import spacy
from spacy.cli._util import show_validation_error
from spacy.language import Language
from thinc.api import require_gpu

from ..errors import MmrnError


def load_pipeline(
    model: str,
    kb: Path | None = None,
    gpu_id: int = -1,
    overrides: Mapping[str, Any] | None = None,
) -> Language:
    """Load any spaCy pipeline, with config overrides and another knowledge base if given."""
    if gpu_id >= 0:
        try:
            require_gpu(gpu_id)
        except ValueError as error:
            raise MmrnError(f"--gpu-id {gpu_id}: {error}") from None
    if (Path(model) / "model-best").is_dir():
        raise MmrnError(
            f"{model} is a training folder. Its pipeline is {Path(model, 'model-best')}."
        )
    try:
        with show_validation_error(hint_fill=False):
            nlp = spacy.load(model, config=dict(overrides or {}))
    except (OSError, ValueError, RuntimeError) as error:
        raise MmrnError(f"The pipeline {model} can't be loaded: {error}") from None
    if kb is not None:
        owners = pipes_with(nlp, "kb", "load")
        if not owners:
            raise MmrnError(f"--kb has no effect: {model} has no mmrn_kb component.")
        owners[0].load(kb)
    return nlp


def pipes_with(nlp: Language, *attributes: str) -> list[Any]:
    """The components whose class has all of these attributes."""
    return [p for _, p in nlp.pipeline if all(hasattr(type(p), name) for name in attributes)]
