import pytest

from spacy_mmrn.kb.literals import Kind, normalise, parse_literal


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("1950-3-7", "1950-03-07"),
        ("1950/03/07", "1950-03-07"),
        ("1950-03-07T00:00:00Z", "1950-03-07"),
        ("1950-03-07 1:30+02:00", "1950-03-06T23:30:00"),
        ("5.0", "5"),
        (5.0, "5"),
        ("+1.50e2", "150"),
        ("-0.0", "0"),
        ("12345678901234567890123456789012", "12345678901234567890123456789012"),
    ],
)
def test_one_spelling_for_a_value(written, canonical):
    assert normalise(written) == canonical


@pytest.mark.parametrize("text", ["007", "1950-13-45", "NaN", "1e999999", "1_000", "٥", "", " a "])
def test_what_does_not_parse_stays_a_string(text):
    assert parse_literal(text)[:2] == (Kind.TEXT, text)


def test_dates_of_any_precision_sort_as_their_text():
    texts = ["0950", "1950", "1950-03", "1950-03-01", "1950-03-01T08:00:00", "1951"]
    dates = [parse_literal(text, Kind.DATE) for text in texts[::-1]]
    assert [date.text for date in sorted(dates, key=lambda date: date.value)] == texts
