"""`spacy mmrn predict`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import MmrnError
from ..files import format_suffix
from .common import (
    TAKES_OVERRIDES,
    Code,
    GpuId,
    Kb,
    Model,
    command,
    config_overrides,
    progress,
    protect_input,
)


@command("predict", context_settings=TAKES_OVERRIDES)
def predict(
    context: typer.Context,
    model: Model,
    corpus: Annotated[
        Path,
        typer.Argument(metavar="INPUT", help="A corpus, or a text file with a document a line"),
    ],
    output: Annotated[Path, typer.Argument(help="The JSON Lines file to write (.gz, .xz allowed)")],
    kb: Kb = None,
    n_process: Annotated[int, typer.Option("--n-process", "-n", min=1, help="Processes")] = 1,
    batch_size: Annotated[
        int | None, typer.Option("--batch-size", "-b", min=1, help="Documents in a batch")
    ] = None,
    gpu_id: GpuId = -1,
    code: Code = None,
) -> None:
    """Annotate a corpus or a text file with any spaCy pipeline.

    Further options override the pipeline's config: --components.mmrn_ner.threshold 0.9
    """
    from ..corpus import read_corpus, write_corpus
    from ..corpus.predictions import predict_lines
    from .pipelines import load_pipeline

    if format_suffix(output) in (".spacy", ".csv", ".tsv", ".conll"):
        raise MmrnError(f"The output is JSON Lines, so {output} should end in .jsonl.")
    if n_process > 1 and gpu_id >= 0:
        raise MmrnError("A GPU serves one process: leave out --n-process or --gpu-id.")
    protect_input(corpus, output)
    nlp = load_pipeline(model, kb, gpu_id, config_overrides(context))
    records = read_corpus(corpus, plain_text=True)
    lines = predict_lines(nlp, records, n_process=n_process, batch_size=batch_size)
    count = write_corpus(output, progress(lines, "Predicting"))
    print(f"Wrote {count:,} documents to {output}")
