"""Numbers and dates as spreadsheets spell them. The patterns also run in Arrow (RE2)."""

import re
from datetime import datetime

from .literals import DATE_PATTERN, NUMBER_PATTERN, Kind, parse_literal

_CLOCK = r"(?:[T ][0-9]{1,2}:[0-9:.]+(?: ?[AaPp][Mm])?)?"
_GROUPED = r"[+-]?[1-9][0-9]{0,2}(?:[%s][0-9]{3})+"
_SPACES = " '\u2019\u00a0\u202f"
POINT = rf"{NUMBER_PATTERN}|{_GROUPED % (',' + _SPACES)}(?:\.[0-9]+)?"
COMMA = rf"(?:[+-]?(?:0|[1-9][0-9]*)|{_GROUPED % ('.' + _SPACES)})(?:,[0-9]+)?"
NUMERIC_DATE = rf"([0-9]{{1,2}})[-/.]([0-9]{{1,2}})[-/.]([0-9]{{4}}|[0-9]{{2}})({_CLOCK})"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
WORDY_DATE = rf"(?:[0-9]{{1,2}}[- ]{_MONTH}|{_MONTH} [0-9]{{1,2}}),?[- ][0-9]{{4}}"
VALUE = "|".join([POINT, COMMA, DATE_PATTERN, NUMERIC_DATE, WORDY_DATE])

SIGNS = "[$€£¥%]"
# These replacements, in order, write a minus as a hyphen and drop a currency or percent sign.
UNSIGNING = (
    ("^\u2212", "-"),  # as Nordic locales write it
    # As accounts write it. With bare digits, these may be a year, a footnote or a range.
    (r"^([0-9]+[.,][0-9.,]+)-$", r"-\1"),
    (r"^([$€£¥]) *\(([0-9.,]+)\)$", r"-\1\2"),
    (rf"^\(([$€£¥] ?[0-9.,]+|[0-9.,]+ ?{SIGNS}|[0-9]+[.,][0-9.,]+)\)$", r"-\1"),
    (f"^([+-]?)[$€£¥][ \u00a0]?|[ \u00a0\u202f]?{SIGNS}$", r"\1"),
)

# Translations to the canonical spelling, by a number's decimal mark.
FROM_POINT = str.maketrans("", "", "," + _SPACES)
FROM_COMMA = str.maketrans(",", ".", "." + _SPACES)


def readings(text: str) -> list[str]:
    """The values that a cell may spell. With no column to judge by, 01/02/2020 has two."""
    bare = text.strip()
    for pattern, replacement in UNSIGNING:
        bare = re.sub(pattern, replacement, bare)
    marks = (POINT, FROM_POINT), (COMMA, FROM_COMMA)
    found = [bare.translate(table) for pattern, table in marks if re.fullmatch(pattern, bare)]
    if re.fullmatch(WORDY_DATE, bare, re.ASCII):
        found.append(wordy_date(bare))
    if re.fullmatch(NUMERIC_DATE, bare):
        found += [numeric_date(bare, day_first) for day_first in (True, False)]
    return found


def wordy_date(text: str) -> str:
    """The canonical spelling of a `WORDY_DATE`, or the text if there is no such day."""
    *words, year = re.findall(r"[0-9]+|[a-zA-Z]+", text)
    day, month = sorted(words)
    return _iso(text, year, datetime.strptime(month[:3], "%b").month, day)


def numeric_date(text: str, day_first: bool) -> str:
    """The same for a `NUMERIC_DATE`."""
    first, second, year, clock = re.findall(NUMERIC_DATE, text)[0]
    day, month = (first, second) if day_first else (second, first)
    if clock[-1:].lower() == "m":
        hour, _, rest = clock[1:-2].strip().partition(":")
        late = 12 * (clock[-2].lower() == "p")
        clock = f" {int(hour) if int(hour) > 12 else int(hour) % 12 + late}:{rest}"
    return _iso(text, year, month, day + clock)


def _iso(original: str, year: str, month: str | int, day: str) -> str:
    date = parse_literal(f"{year}-{month}-{day}")
    return date.text if date.kind is Kind.DATE else original
