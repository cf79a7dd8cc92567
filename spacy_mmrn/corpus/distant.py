"""Distant supervision: a text that names both ends of a triple is taken to state it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Span
from spacy.util import filter_spans

from ..files import AnyPath
from ..kb.build import load_kb
from .examples import pipeline_input
from .needs import Needs
from .records import NO_RELATION, GoldSpan, GoldTriple, Record

LONGEST_NAME, FARTHEST = 8, 40  # tokens


class _Name(NamedTuple):
    span: Span
    nodes: list[int]


class DistantLabeller:
    """Gives a record its triples or, for a classifier of pairs, makes a record of each pair."""

    def __init__(self, nlp: Language, kb: AnyPath) -> None:
        self.nlp, self.kb = nlp, load_kb(kb)
        self.wants_pairs = "pair" in Needs.of(nlp, "training").names

    def __call__(self, record: Record) -> Iterator[Record]:
        labels = record.supervision
        if labels.triples is not None or labels.pair is not None:
            yield record
            return
        triples, record = [], replace(record, doc_bytes=None)
        for head, tail in permutations(self._names(record), 2):
            if abs(head.span.start - tail.span.start) > FARTHEST:
                continue
            pair = tuple(
                GoldSpan(name.span.start_char, name.span.end_char) for name in (head, tail)
            )
            relations = self._relations(head.nodes, tail.nodes)
            triples += [GoldTriple(head.span.text, each, tail.span.text) for each in relations]
            for label in relations or [NO_RELATION] if self.wants_pairs else ():
                name = f"{labels.id or record.line}:{pair[0].start}:{pair[1].start}"
                yield replace(record, supervision=replace(labels, id=name, label=label, pair=pair))
        if not self.wants_pairs:
            yield replace(
                record, supervision=replace(labels, triples=tuple(dict.fromkeys(triples)))
            )

    def _names(self, record: Record) -> list[_Name]:
        """The longest win. A text in lower case must spell a name so, as "us" is no country."""
        source = pipeline_input(self.nlp, record)
        doc = self.nlp.make_doc(source) if isinstance(source, str) else source
        words = [token.i for token in doc if not token.is_punct and not token.is_space]
        found = {}
        for place, first in enumerate(words):
            for last in words[place : place + LONGEST_NAME]:
                span = doc[first : last + 1]
                nodes = self.kb.named(text := span.text)
                if nodes := [n for n in nodes if not text.islower() or self.kb.names[n] == text]:
                    found[span] = nodes
        return [_Name(span, found[span]) for span in filter_spans(found)]

    def _relations(self, heads: list[int], tails: list[int]) -> list[str]:
        kb, numbers = self.kb, set()
        for head in heads:
            edges = slice(kb.offsets[head], kb.offsets[head + 1])
            numbers |= set(kb.relations[edges][np.isin(kb.targets[edges], tails)].tolist())
        return sorted(kb.relation_ids[number // 2] for number in numbers if number % 2 == 0)
