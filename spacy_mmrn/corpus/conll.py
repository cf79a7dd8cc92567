"""CoNLL columns: a token a line, with IOB1, IOB2, BIOES or BILOU tags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..errors import InputError
from ..files import AnyPath, read_lines
from .columns import DOCUMENT_MARKER, TAG, Layout, split_cells
from .records import GoldSpan, Record, Supervision

MAX_DOCUMENT_LENGTH = 20_000_000

_TAG_HEADER = re.compile(r"(ner?|bio|iob2?|entity)?[ _-]?(tags?|labels?)?", re.IGNORECASE)


@dataclass
class _Document:
    """A document being read."""

    line: int = 0
    words: list[str] = field(default_factory=list)
    sentence_starts: list[bool] = field(default_factory=list)
    spans: list[GoldSpan] = field(default_factory=list)
    length: int = 0
    in_sentence: bool = False
    in_entity: bool = False

    def add(self, word: str, prefix: str, label: str | None, line: int) -> None:
        start, end = self.length, self.length + len(word)
        continues = self.in_sentence and self.in_entity and self.spans[-1].label == label
        if continues and prefix in "IMEL":
            self.spans[-1] = self.spans[-1]._replace(end=end)
        elif prefix != "O":
            self.spans.append(GoldSpan(start, end, label))
        self.words.append(word)
        self.sentence_starts.append(not self.in_sentence)
        self.line, self.length = self.line or line, end + 1
        self.in_sentence, self.in_entity = True, prefix in "BIM"

    def to_record(self, path: AnyPath) -> Record:
        text = " ".join(self.words)
        return Record(
            text,
            Supervision(spans=tuple(self.spans)),
            self.words,
            spaces=[True] * (len(self.words) - 1) + [False],
            sentence_starts=self.sentence_starts,
            fields={"text": text, "tokens": self.words},
            path=path,
            line=self.line,
        )


def read_conll(path: AnyPath, layout: Layout) -> Iterator[Record]:
    """Yield a record for each -DOCSTART- document; before any marker, for each sentence."""
    document, started = _Document(), False
    markers = -1 if layout.marker_is_heading else 0
    for number, line in read_lines(path):
        is_marker = DOCUMENT_MARKER.search(line) is not None
        if is_marker or not line.strip():
            markers += is_marker
            document.in_sentence = False
            if document.words and (is_marker or markers <= 0):
                yield document.to_record(path)
                document = _Document()
            continue
        cells = split_cells(line, layout.tabs)
        fits = len(cells) == layout.width
        tag = TAG.fullmatch(cells[layout.tag]) if fits else None
        if tag and cells[layout.token]:
            document.add(cells[layout.token], tag[0][0].upper(), tag[2], number)
        elif not _is_remark(line, fits and (document.in_sentence or not line.startswith("# "))):
            is_header = fits and not started and _TAG_HEADER.fullmatch(cells[layout.tag])
            if not is_header:
                raise InputError(_fault(cells, layout), path, number)
        started = started or bool(document.words)
        if document.length > MAX_DOCUMENT_LENGTH:
            message = f"a document may hold {MAX_DOCUMENT_LENGTH:,} characters"
            raise InputError(message, path, document.line)
    if document.words:
        yield document.to_record(path)


def _is_remark(line: str, could_be_token: bool) -> bool:
    """A hashtag with a mistyped tag must be reported, not skipped as a comment."""
    return line.startswith("#") and not could_be_token


def _fault(cells: list[str], layout: Layout) -> str:
    if len(cells) != layout.width:
        return f"{len(cells)} columns, where other lines have {layout.width}: {cells!r:.100}"
    if not cells[layout.token]:
        return f"no token in column {layout.token + 1}"
    return f"{cells[layout.tag]!r:.50} in column {layout.tag + 1} is not a tag such as O or B-PER"
