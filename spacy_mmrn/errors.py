"""The errors that a user can cause. Commands print them without a traceback."""

from os import PathLike


class MmrnError(ValueError):
    """A problem that the user can fix; the message says how."""


class InputError(MmrnError):
    """Bad data, with the place where it stands."""

    def __init__(self, message: str, path: str | PathLike[str], line: int | None = None) -> None:
        super().__init__(message, path, line)
        self.message, self.path, self.line = message, path, line

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{place}: {self.message}"
