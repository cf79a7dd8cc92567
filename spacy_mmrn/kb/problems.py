"""What is wrong with the rows of a source, reported together."""

import logging
from collections.abc import Callable

import numpy as np

from ..errors import MmrnError
from ..tables import Table

SHOWN = 5

logger = logging.getLogger("spacy")


class Problems:
    """Collects bad rows, which stop a build unless `skip` is set."""

    def __init__(self, skip: bool = False) -> None:
        self.skip = skip
        self._reports: list[str] = []

    def reject(self, table: Table, bad: np.ndarray, describe: Callable[[int], str]) -> None:
        self._reports.extend(_report(table, bad, describe))

    def add(self, error: MmrnError) -> None:
        self._reports.append(str(error))

    def settle(self) -> None:
        reports, self._reports = "\n".join(self._reports), []
        if reports and not self.skip:
            raise MmrnError(f"{reports}\nFix these rows, or leave them out with --skip-bad-rows.")
        if reports:
            logger.warning("These rows were left out:\n%s", reports)


def warn(table: Table, odd: np.ndarray, describe: Callable[[int], str]) -> None:
    """Report rows that do no harm."""
    if odd.any():
        logger.warning("\n".join(_report(table, odd, describe)))


def _report(table: Table, marked: np.ndarray, describe: Callable[[int], str]) -> list[str]:
    rows = np.flatnonzero(marked)
    lines = [str(table.error(row, describe(row)[:400])) for row in rows[:SHOWN].tolist()]
    if len(rows) > SHOWN:
        lines.append(f"{table.path}: and {len(rows) - SHOWN:,} more like these")
    return lines
