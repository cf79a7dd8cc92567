"""`spacy mmrn kb`: build a knowledge base, and print its schema."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .common import Code, command


def _many(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} (may be repeated)", show_default=False)


@command("kb")
def build(
    sources: Annotated[
        list[str],
        typer.Argument(
            help="Tables (CSV, TSV, SQLite), RDF (.nt, .ttl), folders of them, an endpoint's URL, "
            "a saved InMemoryLookupKB, or a built knowledge base to add to"
        ),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The folder to save to")
    ] = None,
    rdf: Annotated[Path | None, typer.Option(help="Also export to this .nt or .ttl file")] = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Report bad rows, and go on")
    ] = False,
    link: Annotated[
        list[str] | None, _many("--link", "TABLE.COLUMN=TABLE", "A foreign key")
    ] = None,
    key: Annotated[list[str] | None, _many("--key", "TABLE.COLUMN", "A table's key")] = None,
    name: Annotated[
        list[str] | None, _many("--name", "TABLE.COLUMN", "What names a table's rows")
    ] = None,
    alias: Annotated[
        list[str] | None, _many("--alias", "TABLE.COLUMN", "Other names of a table's rows")
    ] = None,
    text: Annotated[
        list[str] | None, _many("--text", "TABLE.COLUMN", "Read no numbers or dates here")
    ] = None,
    lang: Annotated[str, typer.Option(help="RDF: the language of names")] = "en",
    relation: Annotated[list[str] | None, _many("--relation", "IRI", "RDF: take only this")] = None,
    type_relation: Annotated[
        str | None, typer.Option(metavar="IRI", help="RDF: what gives types, if not rdf:type")
    ] = None,
    unlabelled_mediators: Annotated[
        bool, typer.Option("--unlabelled-mediators", help="RDF: an IRI with no label is a mediator")
    ] = False,
    graph: Annotated[list[str] | None, _many("--graph", "IRI", "Endpoint: a graph to read")] = None,
    page_size: Annotated[int, typer.Option(min=1, help="Endpoint: rows in a request")] = 10_000,
    timeout: Annotated[float, typer.Option(help="Endpoint: seconds for a reply")] = 60.0,
    retries: Annotated[int, typer.Option(min=0, help="Endpoint: further tries of a request")] = 3,
    code: Code = None,
) -> None:
    """Build a knowledge base, and print its schema."""
    from ..kb.build import EndpointOptions, RdfOptions, TableOptions, build_kb
    from ..kb.rdf import TYPE, export
    from ..kb.schema import describe

    kb = build_kb(
        *sources,
        tables=TableOptions(link or (), key or (), name or (), text or (), alias or ()),
        rdf=RdfOptions(lang, type_relation or TYPE, relation or (), unlabelled_mediators),
        endpoint=EndpointOptions(graph or (), page_size, timeout, retries),
        skip_bad_rows=skip_bad_rows,
    )
    if rdf:
        export(kb, rdf)
    if output:
        kb.save(output)
    print(describe(kb))
    if output:
        print(f"\nSaved to {output}")
