"""`python -m spacy mmrn`.

Every spaCy command imports this package, so a command imports what it needs when it runs.
"""

import sys
from types import TracebackType

from spacy.cli import app

from ..errors import MmrnError
from . import ask, check, config, evaluate, kb, predict  # noqa: F401 (an import registers it)
from .common import group, show_error

app.add_typer(group)

_previous_hook = sys.excepthook


def _report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """Give a user's mistake as one line under spaCy's own commands too, such as `train`."""
    if isinstance(error, MmrnError):
        show_error(error)
    else:
        _previous_hook(kind, error, trace)


sys.excepthook = _report
