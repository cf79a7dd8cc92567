"""The `mmrn_relcat` component. Its space is one choice of label for each pair."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model
from torch import Tensor

from ..arrays import Floats, Ints, offsets_of
from ..classifier import ClassifierPipe
from ..corpus import Supervision, supervision
from ..corpus.records import PAIRS_KEY
from ..errors import MmrnError
from ..evaluation.findings import Cases, Findings
from ..evaluation.relations import Judge, judge_pair, relation_findings
from ..extension import Triple, store_triples
from ..learning import LatticeProblem, rewards
from .model import PairNetwork

Pair = tuple[Span, Span]

FARTHEST = 40  # tokens between two entities
CHUNK = 1000  # pairs scored at once


@rewards.register("label")
def reward_label(labels: Ints, n_labels: int) -> Floats:
    """(pairs, labels): a point for the given one."""
    return np.eye(n_labels)[labels]


def pairs_of(doc: Doc) -> list[Pair]:
    """The given pairs, or else each two near entities of a sentence, in both orders."""
    if PAIRS_KEY in doc.spans:
        spans = list(doc.spans[PAIRS_KEY])
        if len(spans) % 2 or not all(map(len, spans)):
            raise MmrnError(f'doc.spans["{PAIRS_KEY}"] must hold a head and a tail for each pair.')
        return list(zip(spans[::2], spans[1::2], strict=True))
    entities, pairs = doc.ents, []
    sentences = (doc.to_array("SENT_START") == 1).cumsum()

    def is_near(first: Span, second: Span) -> bool:
        is_close = second.start - first.end <= FARTHEST
        return is_close and sentences[first.start] == sentences[second.start]

    for number, first in enumerate(entities, 1):
        for second in takewhile(partial(is_near, first), entities[number : number + FARTHEST + 1]):
            pairs += [(first, second), (second, first)]
    return pairs


class RelationClassifier(ClassifierPipe):
    def __init__(
        self, vocab: Vocab, model: Model, name: str, *, none: Sequence[str], **settings: Any
    ) -> None:
        super().__init__(vocab, model, name, **settings)
        self.none, self.margin_updates = {label.casefold() for label in none}, self.warm_start

    def is_relation(self, label: str) -> bool:
        return label.casefold() not in self.none

    def label_of(self, example: Example) -> str | None:
        labels = supervision(example)
        return labels.label if labels.pair else None

    def make_problem(
        self, examples: Sequence[Example], tokens: Tensor, network: PairNetwork
    ) -> list[LatticeProblem]:
        known = [example for example in examples if self.label_of(example)]
        if not known:
            return []
        pairs = [pairs_of(eg.predicted)[:1] if self.label_of(eg) else [] for eg in examples]
        scores = network(tokens, _places([eg.predicted for eg in examples], pairs))
        labels = self.label_numbers(map(self.label_of, known))
        kept, selection = self.select(known, scores, labels, network)
        gains = self.reward_function(labels[kept], len(self.labels))
        choice = LatticeProblem.choices(scores[kept], gains, self.make_rng()) if len(kept) else None
        return [problem for problem in (choice, selection) if problem is not None]

    def analyse(
        self, docs: Sequence[Doc], tokens: Tensor, network: PairNetwork
    ) -> list[list[tuple[Pair, Floats]]]:
        pairs = list(map(pairs_of, docs))
        places = _places(docs, pairs)
        chunks = (places[start : start + CHUNK] for start in range(0, len(places), CHUNK))
        scores = (row for chunk in chunks for row in network(tokens, chunk).numpy())
        return [[(pair, next(scores)) for pair in own] for own in pairs]

    def class_scores(self, docs: Sequence[Doc]) -> list[Floats]:
        return [scored[0][1] for scored in self.predict(docs)]

    def set_annotations(self, docs: Sequence[Doc], predictions: Any) -> None:
        labels = self.labels
        chances = iter(self.chances([row for scored in predictions for _, row in scored]))
        for doc, scored in zip(docs, predictions, strict=True):
            triples = [
                Triple(head, labels[row.argmax()], tail, max(next(chances)))
                for (head, tail), row in scored
            ]
            store_triples(doc, self.name, (t for t in triples if self.is_relation(t.relation)))

    @property
    def _judge(self) -> Judge:
        return partial(judge_pair, is_relation=self.is_relation)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        return super().score(examples, prefix="pairs", judge=self._judge, **kwargs)

    def findings(self, cases: Cases) -> dict[str, Findings]:
        return {"pairs": relation_findings(cases, self._judge)}

    def corpus_fields(self, doc: Doc, given: Supervision, line: dict[str, Any]) -> dict[str, Any]:
        none = next((label for label in self.labels if not self.is_relation(label)), None)
        relations = [triple["relation"] for triple in line["triples"]]
        return {"label": relations[0] if relations else none} if given.pair else {}


def _places(docs: Sequence[Doc], pairs: Sequence[list[Pair]]) -> Ints:
    bounds = offsets_of([len(doc) for doc in docs]).tolist()
    rows = [
        [at + head.start, at + head.end, at + tail.start, at + tail.end, at, at + len(doc)]
        for at, doc, own in zip(bounds, docs, pairs, strict=False)
        for head, tail in own
    ]
    return np.array(rows, np.int64).reshape(-1, 6)
