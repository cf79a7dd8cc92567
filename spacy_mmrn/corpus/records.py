"""What every corpus format is read as."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..errors import InputError, MmrnError
from ..files import AnyPath

NIL = "NIL"  # the kb_id of a mention outside the knowledge base
UNLABELLED = "ENTITY"  # the label on a Doc of a span that has none
SUPERVISION_KEY = "spacy_mmrn.supervision"  # in the reference Doc's user_data
SUPERVISION_VERSION = 2  # version 1 only lacks some fields
PAIRS_KEY = "pairs"  # the span group of the pairs to classify: head, tail, head, tail...
NO_RELATION = "none"


class GoldSpan(NamedTuple):
    """A span by character offsets, which need not fall on token boundaries."""

    start: int
    end: int
    label: str | None = None
    kb_id: str | None = None


class Mention(NamedTuple):
    """A name that a document holds, somewhere."""

    text: str
    label: str | None = None


class GoldTriple(NamedTuple):
    """Offsets, where there are any, say which occurrence of an argument is meant."""

    head: str
    relation: str
    tail: str
    head_start: int | None = None
    tail_start: int | None = None


@dataclass(frozen=True)
class Supervision:
    """What a corpus line says of its text. `None` is "unknown"; an empty tuple is "none"."""

    id: str | None = None
    spans: tuple[GoldSpan, ...] | None = None
    rejected: tuple[GoldSpan, ...] = ()
    mentions: tuple[Mention, ...] | None = None
    entities: tuple[str, ...] | None = None
    answers: tuple[str, ...] | None = None
    graph: Mapping[str, Any] | None = None
    partial: bool = False
    feedback: Any = None
    # Where `mentions` occur. Only `make_example` sets these, as it takes tokens to tell.
    placed: tuple[GoldSpan, ...] = ()
    # Other right sets of answers. They come from `meta`, so only final scoring sets them.
    answer_sets: tuple[tuple[str, ...], ...] | None = None
    label: str | None = None
    turns: tuple[GoldSpan, ...] | None = None  # each with its topic, if known, as its label
    triples: tuple[GoldTriple, ...] | None = None
    pair: tuple[GoldSpan, ...] | None = None  # the head and the tail that `label` relates

    @property
    def links(self) -> tuple[GoldSpan, ...] | None:
        """The spans with a `kb_id`, NIL included; `None` if the line says nothing of links."""
        if self.spans is None:
            return None
        links = tuple(span for span in self.spans if span.kb_id)
        return links if links or not self.spans else None

    @property
    def topics(self) -> tuple[GoldSpan, ...] | None:
        """The turns that have a topic."""
        return tuple(turn for turn in self.turns or () if turn.label) or None

    def to_json(self) -> str:
        """One string, which a Doc copies cheaply and DocBin gives back unchanged."""
        known = {name: value for name, value in vars(self).items() if value is not None}
        return json.dumps({"version": SUPERVISION_VERSION, **known})

    @classmethod
    def from_json(cls, stored: str) -> Supervision:
        values = json.loads(stored)
        if values.pop("version") > SUPERVISION_VERSION:
            raise MmrnError("These labels were saved by a newer spacy-mmrn; upgrade it.")
        for name, read_item in _ITEM_READERS.items():
            if name in values:
                values[name] = tuple(map(read_item, values[name]))
        return cls(**values)


_ITEM_READERS: dict[str, Callable[[Any], Any]] = {
    "spans": GoldSpan._make,
    "rejected": GoldSpan._make,
    "placed": GoldSpan._make,
    "turns": GoldSpan._make,
    "pair": GoldSpan._make,
    "triples": GoldTriple._make,
    "mentions": Mention._make,
    "entities": str,
    "answers": str,
    "answer_sets": tuple,
}


@dataclass(frozen=True)
class Record:
    """One validated document of a corpus, and where it stands."""

    text: str
    supervision: Supervision = Supervision()
    # The corpus's own tokens; None leaves the text to the pipeline's tokenizer.
    words: Sequence[str] | None = None
    spaces: Sequence[bool] | None = None
    sentence_starts: Sequence[bool] | None = None
    # The line as it was written, with `meta` and unknown fields.
    fields: Mapping[str, Any] = field(default_factory=dict)
    # A .spacy file's Doc, whose other annotations serve spaCy's own components.
    doc_bytes: bytes | None = None
    path: AnyPath = "<example>"
    line: int | None = None

    def text_key(self, seed: int = 0) -> bytes:
        """A seeded random rank, shared by texts that differ only in case or white space."""
        text = " ".join(self.text.casefold().split())
        return hashlib.blake2b(f"{seed} {text}".encode(), digest_size=8).digest()

    def error(self, message: str) -> InputError:
        return InputError(message, self.path, self.line)

    @property
    def place(self) -> str:
        """File, line and id, for reports."""
        line = "" if self.line is None else f", line {self.line}"
        name = "" if self.supervision.id is None else f" (id {self.supervision.id})"
        return f"{self.path}{line}{name}"
