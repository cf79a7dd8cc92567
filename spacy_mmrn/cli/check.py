"""`spacy mmrn check`."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import spacy
import typer
from wasabi import table

from ..errors import InputError, MmrnError
from .common import Code, command, progress

if TYPE_CHECKING:
    from ..corpus.audit import Audit

_BATCH_SIZE = 64


@command("check")
def check(
    corpus: Annotated[Path, typer.Argument(help="A corpus, in any format")],
    kb: Annotated[
        Path | None, typer.Option("--kb", help="Check ids, names and answers against this KB")
    ] = None,
    dev: Annotated[
        Path | None, typer.Option("--dev", help="List this dev set's texts that the corpus has too")
    ] = None,
    names: Annotated[
        Path | None, typer.Option("--names", help="Mark the texts with this list of names")
    ] = None,
    lang: Annotated[str, typer.Option("--lang", "-l", help="The tokenizer's language")] = "en",
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on any problem")] = False,
    code: Code = None,
) -> None:
    """List what training on a corpus would lose or couldn't learn."""
    from ..corpus import read_corpus
    from ..corpus.audit import Audit
    from ..corpus.examples import mark_names
    from ..corpus.names import NameFinder, read_names
    from .check_kb import KbAudit

    try:
        nlp = spacy.blank(lang)
    except ImportError as error:
        raise MmrnError(f"--lang {lang}: {error}") from None
    audit = Audit()
    kb_audit = None if kb is None else KbAudit(nlp, kb, audit)
    records = iter(progress(read_corpus(corpus, plain_text=bool(names)), "Checking"))
    unused = dict.fromkeys(read_names(names) if names else ())
    if names:
        finder = NameFinder(unused)
        records = (mark_names(nlp, record, finder) for record in records)
    while batch := [(record, audit.add(nlp, record)) for record in islice(records, _BATCH_SIZE)]:
        if kb_audit:
            kb_audit.add(batch)
        for record, _ in batch:
            for mention in record.supervision.mentions or ():
                unused.pop(mention, None)
    if not audit.documents:
        raise InputError("holds no documents", corpus)
    for mention in unused:
        audit.report("Listed names that no text holds", f"{names}: {mention.text!r}")
    for record in read_corpus(dev, plain_text=bool(names)) if dev else ():
        audit.check_overlap(record)
    _print_audit(audit, kb_audit.ceilings() if kb_audit else [])
    if strict and audit.problems:
        raise typer.Exit(1)


def _print_audit(audit: Audit, ceilings: list[str]) -> None:
    """The summary comes last, where a long list leaves it on the screen."""
    for kind, problems in audit.problems.items():
        print(f"{kind}:", *problems, sep="\n  ", end="\n\n")
    print(
        f"{audit.documents:,} documents ({audit.repeated:,} repeat a text), with {audit.words:,} "
        f"tokens; the longest has {audit.longest:,}."
    )
    totals = {kind: len(problems) for kind, problems in audit.problems.items()}
    for header, counts in (
        (("field", "documents"), audit.fields.most_common()),
        (("label", "times"), audit.labels.most_common()),
        (("problem", "times"), totals.items()),
    ):
        if rows := [(name, f"{count:,}") for name, count in counts]:
            print(table(rows, header=header, divider=True, aligns=("l", "r"), max_col=60))
    print(*ceilings, *([] if totals else ["No problems were found."]), sep="\n")
