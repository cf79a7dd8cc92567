"""`spacy mmrn config`."""

from importlib.resources import files
from typing import Annotated

import typer

from ..errors import MmrnError
from .common import Code, command


@command("config")
def print_config(
    name: Annotated[str, typer.Argument(help="A component, such as ner, alone or with _trf")],
    code: Code = None,
) -> None:
    """Print a training config, to save and pass to `spacy train`."""
    shipped = {
        file.name.removesuffix(".cfg"): file
        for file in files("spacy_mmrn.configs").iterdir()
        if file.name.endswith(".cfg")
    }
    config = shipped.get(name.removeprefix("mmrn_").removesuffix(".cfg"))
    if config is None:
        raise MmrnError(f"There is no config {name!r}. Choose from: {', '.join(sorted(shipped))}.")
    print(config.read_text("utf-8"), end="")
