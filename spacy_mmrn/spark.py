"""Annotating a Spark DataFrame."""

from collections.abc import Iterator
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
from spacy.language import Language

from .cli.pipelines import load_pipeline
from .corpus import Record
from .corpus.predictions import predict_lines
from .errors import MmrnError

try:
    from pyspark.sql import DataFrame
    from pyspark.sql.functions import arrow_udf
    from pyspark.sql.pandas.types import from_arrow_type
    from pyspark.sql.types import StringType
except ImportError as error:
    raise ImportError("Spark needs `pip install 'spacy-mmrn[spark]'`.") from error

SPAN = pa.struct(
    {"text": pa.string(), "start": pa.int32(), "end": pa.int32()}
    | {"label": pa.string(), "kb_id": pa.string(), "confidence": pa.float64()}
)
OFFSETS = pa.struct({"start": pa.int32(), "end": pa.int32()})
TRIPLE = pa.struct(
    dict.fromkeys(("head", "relation", "tail"), pa.string())
    | {"head_span": OFFSETS, "tail_span": OFFSETS, "confidence": pa.float64()}
)
PREDICTION = pa.struct(
    {"spans": pa.list_(SPAN), "answers": pa.list_(pa.string()), "query": pa.string()}
    | {"confidence": pa.float64(), "reason": pa.string()}
    | {"cats": pa.map_(pa.string(), pa.float64()), "triples": pa.list_(TRIPLE)}
    | dict.fromkeys(("evidence", "segments"), pa.list_(SPAN))
)


def annotate(
    frame: DataFrame, model: str | PathLike[str], column: str = "text", prefix: str = ""
) -> DataFrame:
    """Add a column for each field of `PREDICTION`, with its name after `prefix`.

    `model` is a pipeline's package name, or its folder as every executor sees it.
    """
    if column not in frame.columns or not isinstance(frame.schema[column].dataType, StringType):
        raise MmrnError(f"The DataFrame has no column of strings named {column!r}.")
    added = {field.name: prefix + field.name for field in PREDICTION}
    if taken := {name.lower() for name in added.values()} & set(map(str.lower, frame.columns)):
        raise MmrnError(f"The DataFrame already has a column {min(taken)!r}. Pass a `prefix`.")
    model = str(model)

    def predict(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        for batch in batches:
            yield pa.array(_predict(model, batch.to_pylist()), PREDICTION)

    # Else Spark may run the pipeline again for each filter on its results.
    function = arrow_udf(predict, from_arrow_type(PREDICTION)).asNondeterministic()  # type: ignore[call-overload]
    whole, texts = "_mmrn_prediction", frame["`" + column.replace("`", "``") + "`"]
    frame = frame.withColumn(whole, function(texts))
    return frame.withColumns({name: frame[whole][key] for key, name in added.items()}).drop(whole)


def _predict(model: str, texts: list[str | None]) -> Iterator[dict[str, Any] | None]:
    # Workers outlive a job, and the folder may hold a newer pipeline or KB by the next.
    saves = (file.stat().st_mtime_ns for file in Path(model).rglob("*"))
    nlp = _load(model, max(saves, default=None))
    lines = predict_lines(nlp, (Record(text) for text in texts if text is not None))
    for text in texts:
        if text is None:
            yield None
            continue
        line = next(lines)
        for span in (s for key in ("spans", "evidence", "segments") for s in line.get(key, ())):
            span["text"] = text[span["start"] : span["end"]]
        yield line


@lru_cache(maxsize=2)
def _load(model: str, saved_at: int | None) -> Language:
    return load_pipeline(model)
