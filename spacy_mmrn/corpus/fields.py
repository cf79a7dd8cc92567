"""Checking the fields of a corpus line and turning them into a `Record`."""

import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..errors import InputError, MmrnError
from ..files import AnyPath
from .records import GoldSpan, GoldTriple, Mention, Record, Supervision

_VERDICTS = ("accept", "reject", "ignore")


def parse_record(fields: Any, path: AnyPath = "<example>", line: int | None = None) -> Record:
    """Validate one line's fields. A wrong one raises `InputError`."""
    try:
        if not isinstance(fields, Mapping):
            raise _wrong("a line", 'an object such as {"text": "..."}', fields)
        tokens = _items(fields, "tokens", _token)
        text, turns = fields.get("text"), None
        if text is None and fields.get("turns") is not None:
            text, turns = _join_turns(_each(fields["turns"], '"turns"', _turn))
        elif isinstance(fields.get("turns"), list):
            turns = _turns_of(text, fields["turns"])
        if text is None and tokens is not None:
            text = " ".join(tokens)
        if text is None:
            raise MmrnError(f'there is no "text"; the fields are {reprlib.repr(list(fields))}')
        text = _string(text, '"text"')
        words, spaces = (None, None) if tokens is None else _place_tokens(tokens, text)
        labels = _supervision(fields, text, turns)
    except MmrnError as error:
        raise InputError(str(error), path, line) from None
    return Record(text, labels, words, spaces, fields=fields, path=path, line=line)


def with_answer_sets(record: Record) -> Record:
    """Add the other right answers in `meta.answer_sets`: for final scoring, never training."""
    meta = record.fields.get("meta")
    if not isinstance(meta, Mapping) or record.supervision.answers is None:
        return record
    try:
        sets = _items(meta, "answer_sets", lambda answers: _each(answers, "an answer set", _name))
    except MmrnError as error:
        raise record.error(str(error)) from None
    return replace(record, supervision=replace(record.supervision, answer_sets=sets))


def _supervision(
    fields: Mapping[str, Any], text: str, turns: tuple[GoldSpan, ...] | None
) -> Supervision:
    identifier = None if fields.get("id") is None else str(fields["id"])
    partial, graph = fields.get("partial"), fields.get("graph")
    if partial not in (None, True, False):
        raise _wrong('"partial"', "true or false", partial)
    if graph is not None and not isinstance(graph, Mapping):
        raise _wrong('"graph"', "an object", graph)
    judged = _items(fields, "spans", lambda span: (_span(span, text), _verdict(span)))
    spans = None if judged is None else _spans_judged(judged, None, "accept")

    # Prodigy shows one span in its binary view, and all that there are in its manual view.
    verdict, view = _verdict(fields), fields.get("_view_id")
    if verdict in ("reject", "ignore"):
        # Of several spans rejected together, nothing says which one is wrong.
        blames_span = verdict == "reject" and view != "ner_manual" and len(spans or ()) == 1
        return Supervision(identifier, rejected=spans if spans and blames_span else ())
    if verdict == "accept" and view == "ner_manual":
        spans = spans or ()
    elif view == "ner" or any(span_verdict for _, span_verdict in judged or ()):
        partial = True

    return Supervision(
        id=identifier,
        spans=spans,
        rejected=_spans_judged(judged or (), "reject"),
        mentions=_items(fields, "mentions", _mention),
        entities=_items(fields, "entities", _name),
        answers=_items(fields, "answers", _name),
        graph=graph,
        partial=bool(partial),
        feedback=fields.get("feedback"),
        # Some annotation tools keep a list of spans under this name.
        label=None
        if isinstance(fields.get("label"), list | dict)
        else _optional_name(fields, "label"),
        turns=turns,
        triples=_items(fields, "triples", lambda triple: _triple(triple, text)),
        pair=_pair(fields, text),
    )


def _triple(triple: Any, text: str) -> GoldTriple:
    if isinstance(triple, list | tuple) and len(triple) == 3:
        return GoldTriple(*map(_name, triple))  # type: ignore[arg-type]
    if not isinstance(triple, Mapping) or not {"head", "relation", "tail"} <= triple.keys():
        raise _wrong("a triple", 'an object with "head", "relation" and "tail"', triple)
    (head, head_start), (tail, tail_start) = (_argument(triple, k, text) for k in ("head", "tail"))
    return GoldTriple(head, _name(triple["relation"]), tail, head_start, tail_start)


def _argument(triple: Mapping[str, Any], role: str, text: str) -> tuple[str, int | None]:
    name = _name(triple[role])
    if triple.get(f"{role}_span") is None:
        return name, None
    start, end, *_ = _span(triple[f"{role}_span"], text)
    if text[start:end] != name:
        raise MmrnError(f'"{role}_span" holds {text[start:end]!r:.80}, not the {role} {name!r:.80}')
    return name, start


def _pair(fields: Mapping[str, Any], text: str) -> tuple[GoldSpan, ...] | None:
    """Fields of these names that are no objects are the user's own."""
    given = [fields.get("head"), fields.get("tail")]
    if not any(isinstance(each, Mapping) for each in given):
        return None
    return tuple(_span(each, text) for each in given)


def _verdict(fields: Mapping[str, Any]) -> str | None:
    verdict = fields.get("answer")
    if verdict is None:
        return None
    if not isinstance(verdict, str) or verdict.lower() not in _VERDICTS:
        expected = 'accept, reject or ignore (a question\'s answers go in the list "answers")'
        raise _wrong('"answer"', expected, verdict)
    return verdict.lower()


def _spans_judged(
    judged: tuple[tuple[GoldSpan, str | None], ...], *verdicts: str | None
) -> tuple[GoldSpan, ...]:
    distinct = dict.fromkeys(span for span, verdict in judged if verdict in verdicts)
    return tuple(sorted(distinct, key=lambda span: (span.start, span.end)))


def _span(span: Any, text: str) -> GoldSpan:
    if not isinstance(span, Mapping):
        raise _wrong("a span", 'an object with "start" and "end"', span)
    start, end = _offset(span, "start"), _offset(span, "end")
    if not 0 <= start < end <= len(text):
        raise MmrnError(
            f"the span {start}-{end} is empty or outside the text's {len(text)} characters"
        )
    covered = text[start:end]
    if covered.isspace():
        raise MmrnError(f"the span {start}-{end} holds only white space")
    # A mouse often selects the space beside a name.
    start += len(covered) - len(covered.lstrip())
    end = start + len(covered.strip())
    return GoldSpan(start, end, _optional_name(span, "label"), _optional_name(span, "kb_id"))


def _offset(span: Mapping[str, Any], key: str) -> int:
    value = span.get(key)
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    raise _wrong(f'a span\'s "{key}"', "a whole number of characters", value)


def _mention(mention: Any) -> Mention:
    if isinstance(mention, Mapping):
        return Mention(_name(mention.get("text")), _optional_name(mention, "label"))
    return Mention(_name(mention))


def _turn(turn: Any) -> tuple[str, str | None]:
    fields = turn if isinstance(turn, Mapping) else {"text": turn}
    return _string(fields.get("text"), 'a turn\'s "text"'), _optional_name(fields, "topic")


def _join_turns(turns: Iterable[tuple[str, str | None]]) -> tuple[str, tuple[GoldSpan, ...]]:
    """A line for each turn, and where it stands."""
    lines, spans, start = [], [], 0
    for text, topic in turns:
        lines.append(line := " ".join(text.split()))
        spans.append(GoldSpan(start, start + len(line), topic))
        start += len(line) + 1
    return "\n".join(lines), tuple(spans)


def _turns_of(text: Any, turns: list[Any]) -> tuple[GoldSpan, ...] | None:
    """Beside a text, turns count only if they spell it: else the field is the user's own."""
    with suppress(MmrnError):
        joined, spans = _join_turns(map(_turn, turns))
        return spans if joined == text else None
    return None


def _token(token: Any) -> str:
    word = _string(token.get("text") if isinstance(token, Mapping) else token, "a token")
    if not word:
        raise MmrnError("a token is empty")
    return word


def _place_tokens(tokens: tuple[str, ...], text: str) -> tuple[list[str], list[bool]]:
    """Words and spaces that spell the text. As in spaCy, other white space becomes a token."""
    words: list[str] = []
    spaces: list[bool] = []
    position = 0
    for token in [*(token.strip() for token in tokens if not token.isspace()), ""]:
        start = text.find(token, position) if token else len(text)
        gap = text[position:start]
        if start < 0 or gap.strip():
            found = text[position : position + 30]
            raise MmrnError(f'"tokens" don\'t spell "text" at character {position}: {found!r}')
        if words and gap.startswith(" "):
            spaces[-1], gap = True, gap[1:]
        for word in filter(None, (gap, token)):
            words.append(word)
            spaces.append(False)
        position = start + len(token)
    return words, spaces


def _optional_name(fields: Mapping[str, Any], key: str) -> str | None:
    return None if fields.get(key) in (None, "") else _name(fields[key])


def _name(value: Any) -> str:
    """An id, name, label or literal. JSON numbers and truth values are taken as written."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return str(value)
    if not isinstance(value, str) or not value.strip():
        raise _wrong("an id, name, label or answer", "a string or a number", value)
    return _string(value, "a name").strip()


def _string(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise _wrong(what, "a string", value)
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise MmrnError(f"{what} has half a surrogate pair at character {error.start}") from None
    return value


def _items[T](
    fields: Mapping[str, Any], key: str, read: Callable[[Any], T]
) -> tuple[T, ...] | None:
    return None if fields.get(key) is None else _each(fields[key], f'"{key}"', read)


def _each[T](values: Any, what: str, read: Callable[[Any], T]) -> tuple[T, ...]:
    if not isinstance(values, list | tuple):
        raise _wrong(what, "a list", values)
    return tuple(map(read, values))


def _wrong(what: str, expected: str, value: Any) -> MmrnError:
    return MmrnError(f"{what} must be {expected}, not {reprlib.repr(value)}")
