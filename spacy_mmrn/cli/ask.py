"""`spacy mmrn ask`: answer questions, and show why."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from spacy.tokens import Doc

from ..errors import MmrnError
from ..files import write_text
from .common import Code, GpuId, Kb, Model, command

SHOWN_ANSWERS = 25


@command("ask")
def ask(
    model: Model,
    question: Annotated[
        str | None, typer.Argument(help="Without one, questions are read a line at a time")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Also show supporting triples and alternatives")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print everything, as a JSON line for each question")
    ] = False,
    svg: Annotated[
        Path | None, typer.Option("--svg", help="Write a picture of the latest query here")
    ] = None,
    kb: Kb = None,
    gpu_id: GpuId = -1,
    code: Code = None,
) -> None:
    """Answer a question, with the query and its confidence."""
    from .pipelines import load_pipeline, pipes_with

    nlp = load_pipeline(model, kb, gpu_id)
    if not pipes_with(nlp, "answer_keys"):
        advice = "`spacy mmrn config kbqa` prints a config that trains one"
        raise MmrnError(f"{model} has no mmrn_kbqa component. {advice}.")
    for text in _prompt() if question is None else [question]:
        if len(text) > nlp.max_length:
            raise MmrnError(f"The question has {len(text):,} characters, which is too many.")
        doc = nlp(text.encode(errors="replace").decode())
        if as_json:
            print(json.dumps({"text": doc.text, **doc._.mmrn.to_dict()}), flush=True)
        else:
            print("\n".join(map(_printable, _describe(doc, explain))), flush=True)
        if svg is not None and doc._.mmrn.query is not None:
            write_text(svg, doc._.mmrn.query.svg)


def _prompt() -> Iterator[str]:
    """Lines until the input ends; on a terminal, an empty line ends it too."""
    is_terminal = sys.stdin.isatty()
    while True:
        try:
            line = input("\nQuestion: " if is_terminal else "").strip()
        except EOFError, KeyboardInterrupt:
            return
        if line:
            yield line
        elif is_terminal:
            return


def _describe(doc: Doc, explain: bool) -> Iterator[str]:
    answers, query = doc._.mmrn.answers, doc._.mmrn.query
    if not answers:
        yield f"No answer. {doc._.mmrn.reason}"
    if query is None:
        return
    support = query.support if explain else {}
    for answer in answers[:SHOWN_ANSWERS]:
        yield answer.name if answer.name == answer.id else f"{answer.name} ({answer.id})"
        for subject, relation, target in support.get(answer.id, ())[:SHOWN_ANSWERS]:
            yield f"    {subject.name or subject.id} | {relation} | {target.name or target.id}"
    if len(answers) > SHOWN_ANSWERS:
        yield f"... and {len(answers) - SHOWN_ANSWERS:,} more, which --json prints."
    yield from ("", f"Confidence: {query.confidence:.2f}", f"Query: {query.lambda_form}")
    yield from query.sparql.split("\n")
    for other in query.alternatives if explain else ():
        names = ", ".join(answer.name for answer in other.answers[:3]) or "nothing"
        more = ", ..." if other.n_answers > 3 else ""
        yield f"Or ({other.confidence:.2f}): {other.lambda_form} gives {names}{more}"


def _printable(line: str) -> str:
    """Names come from the user's data, and must not drive the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
