"""spacy-transformers' model, with a learning rate of its own and bfloat16 on any device."""

from collections.abc import Callable
from typing import Any, cast

from spacy.util import registry
from thinc.api import Model


@registry.architectures("spacy_mmrn.TransformerModel.v1")
def build_transformer(
    name: str,
    get_spans: Callable,
    learn_rate_share: float = 1.0,
    mixed_precision: bool = True,
) -> Model:
    """`learn_rate_share` scales the optimizer's rate, which suits only layers that start afresh."""
    # spaCy imports this module whenever it lists architectures, with or without the extra.
    from spacy_transformers.layers import TransformerModel

    from .transformer_shim import TransformerShim

    model = TransformerModel(name, get_spans, {"use_fast": True}, {})
    shims = model.layers[0].shims
    shims[0] = TransformerShim(cast(Any, shims[0])._hfmodel, learn_rate_share, mixed_precision)
    model.attrs["replace_listener_cfg"] = _embedded_config
    return model


def _embedded_config(transformer: dict[str, Any], listener: dict[str, Any]) -> dict[str, Any]:
    """For `nlp.replace_listeners`: the stock layer that reads the same weights."""
    kept = {key: (transformer | listener)[key] for key in ("name", "get_spans", "pooling")}
    stock = "spacy-transformers.Tok2VecTransformer.v3"
    return kept | {"@architectures": stock, "tokenizer_config": {"use_fast": True}}
