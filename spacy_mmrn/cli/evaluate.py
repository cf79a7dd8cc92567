"""`spacy mmrn evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from wasabi import table

from ..errors import InputError
from ..files import write_text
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


@command("evaluate", context_settings=TAKES_OVERRIDES)
def evaluate(
    context: typer.Context,
    model: Model,
    corpus: Annotated[Path, typer.Argument(help="A labelled corpus, in any format")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the scores to this JSON file")
    ] = None,
    html: Annotated[
        Path | None, typer.Option("--html", help="Write a page of scores and errors to this file")
    ] = None,
    kb: Kb = None,
    gpu_id: GpuId = -1,
    code: Code = None,
) -> None:
    """Score a pipeline end to end, and report its errors.

    Further options override the pipeline's config: --components.mmrn_ner.beam_width 5
    """
    from ..corpus import read_corpus
    from ..evaluation.assessment import assess
    from ..evaluation.report import render_report
    from .pipelines import load_pipeline

    protect_input(corpus, output, html)
    overrides = config_overrides(context)
    records = list(read_corpus(corpus))
    nlp = load_pipeline(model, kb, gpu_id, overrides)
    assessment = assess(nlp, records, progress)
    if not assessment.scores:
        message = f"none of its {len(records):,} documents has labels that {model} predicts"
        raise InputError(message, corpus)
    scores = {**assessment.scores, "documents": len(records), "speed": assessment.speed}
    _print_scores(assessment.scores)
    print(f"{len(records):,} documents, at {assessment.speed:,.0f} words a second")
    if output:
        write_text(output, json.dumps(scores, indent=2) + "\n")
        print(f"Wrote {output}")
    if html:
        write_text(html, render_report(assessment, f"{model} on {corpus}"))
        print(f"Wrote {html}")


def _print_scores(scores: dict[str, Any]) -> None:
    from ..evaluation.report import COUNTS, TASKS, shares

    rows: list[tuple[str, ...]]
    rows = [(name, f"{100 * value:.2f}") for name, value in shares(scores).items()]
    print(table(rows, header=("score", "%"), divider=True, aligns=("l", "r")))
    for name in COUNTS & scores.keys():
        print(f"{name}: {scores[name]:.2f}\n")
    for name, per_type in scores.items():
        if name.endswith("_per_type") and name.partition("_")[0] in TASKS:
            rows = [(k, *(f"{100 * prf[x]:.2f}" for x in "prf")) for k, prf in per_type.items()]
            header = "label", "P", "R", "F1"
            print(table(rows, header=header, divider=True, aligns=("l", "r", "r", "r")))
