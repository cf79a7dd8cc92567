"""spacy-transformers' model, with a learning rate of its own and bfloat16 on any device."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from spacy.tokens import Doc, Span
from spacy.util import registry
from thinc.api import Model

from ..arrays import offsets_of

LONGEST_WORD = 20  # letters


@registry.architectures("spacy_mmrn.TransformerModel.v1")
def build_transformer(
    name: str,
    get_spans: Callable,
    learn_rate_share: float = 1.0,
    mixed_precision: bool = True,
    frozen_layers: int = 0,
) -> Model:
    """`learn_rate_share` scales the optimizer's rate, which suits only layers that start afresh."""
    # spaCy imports this module whenever it lists architectures, with or without the extra.
    from spacy_transformers.layers import TransformerModel

    from .transformer_shim import TransformerShim

    model = TransformerModel(name, get_spans, {"use_fast": True}, {})
    shims = model.layers[0].shims
    objects = cast(Any, shims[0])._hfmodel
    shims[0] = TransformerShim(objects, learn_rate_share, mixed_precision, int(frozen_layers))
    model.attrs["replace_listener_cfg"] = _embedded_config
    return model


@registry.misc("spacy_mmrn.Windows.v1")
def create_windows(size: int = 400) -> Callable[[list[Doc]], list[list[Span]]]:
    """Spans of about `size` word pieces at most, each overlapping the next by a quarter.

    Where spans count tokens, one long URL pushes the words after it out of the transformer.
    """
    return partial(_cut_windows, size=int(size))


def _cut_windows(docs: list[Doc], size: int) -> list[list[Span]]:
    return [list(_windows_of(doc, size)) for doc in docs]


def _windows_of(doc: Doc, size: int) -> Iterator[Span]:
    before = offsets_of([_most_pieces(token.text) for token in doc])
    start = end = 0
    while end < len(doc):
        # A window always gets beyond the last one, if only by a token that it then has alone.
        start = min(max(start, int(before.searchsorted(before[end + 1] - size))), end)
        end = max(int(before.searchsorted(before[start] + size, "right")) - 1, end + 1)
        yield doc[start:end]
        start = max(int(before.searchsorted(before[end] - size // 4)), start + 1)


def _most_pieces(word: str) -> int:
    is_ordinary = len(word) <= LONGEST_WORD and word.isascii() and word.isalpha()
    return math.ceil(len(word) / 3) if is_ordinary else len(word)


def _embedded_config(transformer: dict[str, Any], listener: dict[str, Any]) -> dict[str, Any]:
    """For `nlp.replace_listeners`: the stock layer that reads the same weights."""
    kept = {key: (transformer | listener)[key] for key in ("name", "get_spans", "pooling")}
    stock = "spacy-transformers.Tok2VecTransformer.v3"
    return kept | {"@architectures": stock, "tokenizer_config": {"use_fast": True}}
