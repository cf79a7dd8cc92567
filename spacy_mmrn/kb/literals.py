"""Numbers and dates, each with one canonical spelling."""

import math
import re
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import IntEnum
from typing import NamedTuple


class Kind(IntEnum):
    """What a node is. The numbers are part of the stored format."""

    ENTITY = 0
    MEDIATOR = 1
    NUMBER = 2
    DATE = 3
    TEXT = 4


class Literal(NamedTuple):
    """`value` orders literals of one kind; a date's is YYYYMMDD plus the fraction of its day."""

    kind: Kind
    text: str
    value: float = math.nan


# Both patterns also run in Arrow (RE2). Digits with a leading zero are a code, not a number.
NUMBER_PATTERN = (
    r"[+-]?(?:(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{0,99})?|\.[0-9]{1,99})(?:[eE][+-]?[0-9]{1,2})?"
)
DATE_PATTERN = r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})(?:[T ]([0-9]{1,2}:[0-9:.]+ ?(?:Z|[+-][0-9:]+)?))?Z?"  # noqa: E501
_NUMBER = re.compile(NUMBER_PATTERN)
_DATE = re.compile(DATE_PATTERN)
_YEAR_OR_MONTH = re.compile(r"([0-9]{4})(?:-(0?[1-9]|1[0-2]))?Z?")
_ZONE = re.compile(r"[+-][0-9]{2}:[0-9]{2}$")  # XSD lets a day, month or year have one
_LEADING_ZEROS = re.compile(r"^([+-]?)0+(?=[0-9])")


def normalise(value: object) -> str:
    """The canonical text of a value: 5.0 is "5", 1950-3-7 is "1950-03-07", other text stays."""
    return parse_literal(str(value)).text


def parse_literal(text: str, declared: Kind | None = None) -> Literal:
    """Read a number or a date, as the `declared` kind if any. What doesn't parse is text."""
    bare = text.strip()
    literal = None
    if declared is None:
        literal = _number(bare) or _date(bare)
    elif declared is Kind.NUMBER:
        literal = _number(_LEADING_ZEROS.sub(r"\1", bare))
    elif declared is Kind.DATE:
        zoneless = _ZONE.sub("", bare)
        literal = _date(bare) or _date(zoneless) or _year_or_month(zoneless)
    return literal or Literal(Kind.TEXT, text)


def _number(text: str) -> Literal | None:
    if not _NUMBER.fullmatch(text):
        return None
    digits = format(Decimal(text), "f")
    if "." in digits:
        digits = digits.rstrip("0").rstrip(".")
    return Literal(Kind.NUMBER, "0" if digits == "-0" else digits, float(digits) + 0.0)


def _date(text: str) -> Literal | None:
    match = _DATE.fullmatch(text)
    if not match:
        return None
    year, month, day, clock = match.groups()
    clock = re.sub(r"^(?=[0-9]:)", "0", (clock or "00:00").replace(" ", ""))
    try:
        moment = datetime.fromisoformat(f"{date(int(year), int(month), int(day))}T{clock}")
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except ValueError, OverflowError:
        return None
    seconds = moment.hour * 3600 + moment.minute * 60 + moment.second
    value = moment.year * 10000 + moment.month * 100 + moment.day + seconds / 86400
    spelling = moment.isoformat(timespec="seconds") if seconds else moment.date().isoformat()
    return Literal(Kind.DATE, spelling, value)


def _year_or_month(text: str) -> Literal | None:
    match = _YEAR_OR_MONTH.fullmatch(text)
    if not match:
        return None
    year, month = match[1], int(match[2] or 0)
    spelling = f"{year}-{month:02d}" if month else year
    return Literal(Kind.DATE, spelling, float(int(year) * 10000 + month * 100))
