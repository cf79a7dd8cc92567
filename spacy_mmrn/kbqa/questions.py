"""A batch of questions as arrays: their words, and the starts and constraints that they suggest."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc, Token

from ..arrays import Floats, Ints, offsets_of
from ..jit import int64, kernel
from ..kb.execution import Graph, run_end
from ..kb.literals import Kind, normalise, parse_literal
from ..kb.steps import COMPARISONS, Op
from .moves import STEM_BYTES, Clues, Menu, put
from .records import MOVE, blank_moves, join_rows
from .schema import Schema, Words
from .transitions import set_keys

START_TYPES = 8  # the types, nearest to a question's words, that it may start from
MAX_PROPOSALS = 384  # of one question; whole names come before parts of names
_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d"
_NUMBER = r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
_VALUE = re.compile(rf"(?<![\w.])(?:(?P<date>{_DATE})|{_NUMBER})(?!\d)", re.ASCII)


class Links(NamedTuple):
    """Mentions with the entity that each may stand for, in the order of their questions."""

    questions: Ints
    starts: Ints  # tokens of the question
    ends: Ints
    nodes: Ints
    coverage: Floats  # the share of the entity's name that the mention gives

    @property
    def tokens(self) -> Ints:
        return (1 << self.ends) - (1 << self.starts)

    def take(self, rows: Ints) -> Links:
        return Links._make(column[rows] for column in self)


class Questions:
    """Per-token arrays have a row for each token of `docs`, one Doc after another."""

    def __init__(self, docs: Sequence[Doc], links: Links, schema: Schema) -> None:
        self.docs, self.links, self.schema = docs, links, schema
        self.offsets = offsets_of([len(doc) for doc in docs])
        tokens = [token for doc in docs for token in doc]
        vectors, similarities = zip(
            *(schema.look_up(token.lower_) for token in tokens), strict=True
        )
        self.vectors, self.similarities = np.array(vectors), np.array(similarities)
        self.is_value = np.zeros(len(tokens), np.float32)
        stems = np.zeros((len(docs), max(map(len, docs))), np.int64)
        stems[np.arange(stems.shape[1]) < np.diff(self.offsets)[:, None]] = [*map(_stem, tokens)]
        self.topics = blank_moves(
            len(links.nodes),
            op=Op.TOPIC,
            state=links.questions,
            argument=links.nodes,
            quoted=links.tokens,
            fit=links.coverage,
        )
        proposals = _propose(
            schema.graph,
            schema.menu,
            schema.words,
            self.similarities,
            self.offsets,
            stems,
            self.topics.take(np.lexsort((-links.coverage, links.questions))),
            self._comparisons(),
        )
        offsets = np.searchsorted(proposals["state"], np.arange(len(docs) + 1))
        self.clues = Clues(offsets, proposals, stems)

    def __len__(self) -> int:
        return len(self.docs)

    def first_moves(self) -> np.ndarray:
        """A move for each link, then one for each question that starts from no entity."""
        no_topic = blank_moves(len(self), op=Op.NO_TOPIC, state=np.arange(len(self)))
        return set_keys(join_rows([self.topics, no_topic]))

    def _comparisons(self) -> np.ndarray:
        moves = [blank_moves(0)]
        for question, doc in enumerate(self.docs):
            for match in _VALUE.finditer(doc.text):
                span = doc.char_span(*match.span(), alignment_mode="expand")
                assert span is not None
                self.is_value[self.offsets[question] :][span.start : span.end] = 1
                quoted = (1 << span.end) - (1 << span.start)
                for kind, low, high in bounds_of(match[0], is_date=bool(match["date"])):
                    fields = {"relation": -kind, "low": low, "high": high, "quoted": quoted}
                    moves.append(blank_moves(5, op=list(COMPARISONS), state=question, **fields))
        return join_rows(moves)


def bounds_of(text: str, *, is_date: bool) -> Iterator[tuple[Kind, float, float]]:
    """The range of values that a text stands for. "2010" is both a number and a year."""
    number = parse_literal(text.replace(",", ""), Kind.NUMBER)
    if not is_date and number.kind == Kind.NUMBER:
        yield Kind.NUMBER, number.value, number.value
    date = parse_literal(text, Kind.DATE)
    if date.kind == Kind.DATE and len(date.text) <= 10:
        yield Kind.DATE, date.value, date.value + {4: 9999, 7: 99, 10: 0.999999}[len(date.text)]


def spell_bound(low: float, *, dated: bool) -> str:
    """The inverse of `bounds_of`."""
    if not dated:
        return normalise(repr(low))
    year, month, day = int(low) // 10000, int(low) // 100 % 100, int(low) % 100
    return "-".join([f"{year:04d}", *(f"{part:02d}" for part in (month, day) if part)])


def _stem(token: Token) -> int:
    if token.is_stop or token.is_punct or token.is_space:
        return 0
    return int.from_bytes(token.lower_.encode(errors="replace")[:STEM_BYTES])


@kernel
def _nearest_types(
    words: Words, first_type: int, n_types: int, similarities: np.ndarray
) -> np.ndarray:
    nearest = np.zeros(similarities.shape[1], np.uint8)
    for token in range(len(similarities)):
        for word in range(len(nearest)):
            nearest[word] = max(nearest[word], similarities[token, word])
    chosen, matches = np.full(min(n_types, START_TYPES), -1), np.full(START_TYPES, -1.0)
    for kind in range(n_types):
        start, end = words.offsets[2 * (first_type + kind) : 2 * (first_type + kind) + 2]
        match, worst = 0.0, 0
        for word in words.ids[start:end]:
            match += nearest[word] / (end - start)
        for place in range(len(chosen)):
            worst = place if matches[place] < matches[worst] else worst
        if match > matches[worst]:
            chosen[worst], matches[worst] = kind, match
    return chosen


@kernel
def _propose(
    graph: Graph,
    menu: Menu,
    words: Words,
    similarities: np.ndarray,
    token_offsets: np.ndarray,
    stems: np.ndarray,
    topics: np.ndarray,
    comparisons: np.ndarray,
) -> np.ndarray:
    """`Clues.proposals`, each with its question in the field `state`."""
    offsets, relations, members = graph.offsets, graph.relations, graph.member_offsets
    moves, at, link = np.empty(len(stems) * MAX_PROPOSALS, MOVE), int64(0), 0
    for question in range(len(stems)):
        first, own = at, moves[: at + MAX_PROPOSALS]
        rows = similarities[token_offsets[question] : token_offsets[question + 1]]
        for kind in _nearest_types(words, menu.first_type, len(members) - 1, rows):
            at = put(own, at, Op.MEMBERS.value, -1, kind, members[kind + 1] - members[kind], 1.0)
            own[at - 1].symbol = menu.first_type + kind
        for comparison in comparisons:
            if comparison.state == question and at < len(own):
                own[at] = comparison
                at += 1
        while link < len(topics) and topics[link].state == question:
            node, before = int64(topics[link].argument), at
            start, end = offsets[node], offsets[node + 1]
            while start < end:
                relation = int64(relations[start])
                if graph.scales[relation]:
                    at = put(own, at, Op.ABOVE.value, relation, node, 0.0, 0.0)
                    at = put(own, at, Op.BELOW.value, relation, node, 0.0, 0.0)
                else:
                    at = put(own, at, Op.HAS.value, relation ^ 1, node, 0.0, 0.0)
                start = run_end(relations, start, end)
            for move in own[before:at]:
                move.quoted, move.fit = topics[link].quoted, topics[link].fit
            link += 1
        for move in own[first:at]:
            move.state = question
    return moves[:at]
