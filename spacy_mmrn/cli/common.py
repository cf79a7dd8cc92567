"""What the commands share: the group, options, progress bars and error handling."""

import functools
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.cli._util import import_code, parse_config_overrides
from tqdm import tqdm

from ..errors import MmrnError

group = typer.Typer(
    name="mmrn",
    help="Commands of spacy-mmrn: entities, links and answers.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

# For commands that take config overrides, such as --components.mmrn_ner.beam_width 5.
TAKES_OVERRIDES = {"allow_extra_args": True, "ignore_unknown_options": True}

Model = Annotated[str, typer.Argument(help="A pipeline's folder or package name")]
Code = Annotated[
    Path | None,
    typer.Option("--code", "-c", help="A Python file to import, with registered functions"),
]
Kb = Annotated[
    Path | None,
    typer.Option("--kb", help="A knowledge base to use in place of the pipeline's own"),
]
GpuId = Annotated[int, typer.Option("--gpu-id", "-g", help="The GPU to use, or -1 for the CPU")]


def command(name: str, **settings: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a command. Its `code` argument is imported, and a user's mistake is one line."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(function)
        def run(*args: Any, **kwargs: Any) -> None:
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")  # a name the locale can't spell
            with exit_on_mistake():
                import_code(kwargs.get("code"))
                function(*args, **kwargs)

        return group.command(name, **settings)(run)

    return register


@contextmanager
def exit_on_mistake() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # typer ends quietly, as a command should before `| head`
    except (MmrnError, OSError) as error:
        show_error(error)
        sys.exit(1)


def config_overrides(context: typer.Context) -> dict[str, Any]:
    """For a mistyped option, spaCy raises an error of click's, which typer doesn't catch."""
    for option in (argument.partition("=")[0] for argument in context.args):
        if option.startswith("--") and "." not in option:
            raise MmrnError(
                f"There is no option {option}; see --help. "
                "A component's setting is given as --components.NAME.SETTING."
            )
    return parse_config_overrides(context.args)


def show_error(error: BaseException) -> None:
    print(f"Error: {error}", file=sys.stderr)


def progress[T](items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """A bar on a terminal, once the work has taken a second."""
    return tqdm(items, description, total, leave=False, unit=" docs", delay=1, disable=None)


def protect_input(corpus: Path, *outputs: Path | None) -> None:
    """Refuse to write over a corpus, or into a corpus folder, whose every file is read."""
    for output in filter(None, outputs):
        if output.resolve().is_relative_to(corpus.resolve()):
            raise MmrnError(f"Writing {output} would change the input {corpus}. Name another file.")
