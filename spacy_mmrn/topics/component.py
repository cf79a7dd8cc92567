"""The `mmrn_topics` component."""

from collections.abc import Callable, Iterable, Sequence
from operator import eq
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import logger
from spacy.vocab import Vocab
from thinc.api import Model
from torch import Tensor

from ..corpus import Supervision, supervision
from ..corpus.predictions import span_fields, topics_at, turn_topics
from ..errors import MmrnError
from ..evaluation.findings import Cases, Findings
from ..evaluation.segments import topic_findings
from ..files import warn_once
from ..learning import LatticeProblem, search_lattice
from ..networks import to_host
from ..pipe import RewardPipe, batches
from ..search import Lattice
from .correction import Labeller, correct_labels
from .evidence import Evidence
from .keywords import Keywords, read_keywords
from .model import TopicTagger
from .rewards import SegmentingBatch
from .space import Segment, Turns, topic_lattice, topics_along

SURVEYED_TURNS = 200_000


class TopicSegmenter(RewardPipe):
    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        spans_key: str,
        change_cost: float,
        corrections: int,
        warm_start: int,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, model, name, **settings)
        self.spans_key, self.change_cost = spans_key, float(change_cost)
        self.corrections, self.margin_updates = int(corrections), int(warm_start)
        self._keywords: Keywords | None = None

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        keywords: str | Path | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        """`keywords` is a table with the columns `topic` and `keyword`."""
        self.cfg["keywords"] = list(map(list, read_keywords(keywords))) if keywords else []
        self.cfg["labels"], self._keywords = list(labels or ()), None
        super().initialize(get_examples, nlp=nlp)
        parts, turns = [], 0
        for batch in batches(get_examples(), SURVEYED_TURNS):
            parts.append(self._evidence(batch, self._turns([eg.predicted for eg in batch])))
            if (turns := turns + len(parts[-1].given)) >= SURVEYED_TURNS:
                break
        evidence = Evidence.join(parts)
        self._check_coverage(evidence)
        word_scores, changes = correct_labels(evidence, self.change_cost, self.corrections)
        self.shim.averaged.word_scores.copy_(torch.from_numpy(word_scores))
        shares = ", ".join(f"{share:.1%}" for share in changes)
        logger.info(f"[{self.name}] Labels changed by each correction: {shares or 'none was made'}")

    def describe(self, examples: Iterable[Example], nlp: Language | None) -> dict[str, Any]:
        topics, dialogues = {*self.labels, *(topic for _, topic in self.cfg["keywords"])}, 0
        for labels in map(supervision, examples):
            topics.update(turn.label for turn in labels.topics or ())
            dialogues += -1 if labels.turns is None else 1
        if len(topics) < 2:
            raise MmrnError(
                f"[{self.name}] needs two or more topics. Give a table of topic and keyword with "
                '--paths.keywords, or "turns" that have a "topic".'
            )
        self.cfg |= {"labels": sorted(topics), "sentences": dialogues < 0}
        return {"n_topics": len(topics)}

    def _check_coverage(self, evidence: Evidence) -> None:
        is_met = evidence.keywords.any(axis=0) | np.isin(range(len(self.labels)), evidence.given)
        if unmet := [topic for topic, met in zip(self.labels, is_met, strict=True) if not met]:
            warn_once(
                f"[{self.name}] No training text has a keyword or a label of the topics {unmet}. "
                "They will never be predicted: give them keywords as the texts spell them."
            )

    def _turns(self, docs: Sequence[Doc]) -> Turns:
        return Turns.of(docs, sentences=self.cfg["sentences"])

    def _evidence(self, examples: Sequence[Example], turns: Turns) -> Evidence:
        if self._keywords is None:
            self._keywords = Keywords(self.cfg["keywords"], self.labels)
        return Evidence.of(examples, turns, self._keywords, self.label_numbers)

    @property
    def _labeller(self) -> Labeller:
        return Labeller(self.shim.averaged.word_scores.numpy(), self.change_cost)

    def make_problem(
        self, examples: Sequence[Example], tokens: Tensor, network: TopicTagger
    ) -> LatticeProblem | None:
        turns = self._turns([example.predicted for example in examples])
        if not turns.size:
            return None
        lattice, scores = self._score(tokens, turns, network)
        reward = self.reward_function(
            SegmentingBatch(self._evidence(examples, turns), self._labeller)
        )
        return LatticeProblem(
            lattice, scores, network.changes, reward, self.make_rng(), self.beam_width
        )

    def _score(self, tokens: Tensor, turns: Turns, network: TopicTagger) -> tuple[Lattice, Tensor]:
        scores = network(tokens, turns)
        return topic_lattice(turns.bounds, *to_host(scores, network.changes)), scores

    def analyse(
        self, docs: Sequence[Doc], tokens: Tensor, network: TopicTagger
    ) -> list[list[Segment]]:
        if not len(tokens) or not (turns := self._turns(docs)).size:
            return [[] for _ in docs]
        best = search_lattice(self._score(tokens, turns, network)[0], self.beam_width)
        topics, labels = topics_along(best, len(self.labels)), self.labels
        return [turns.segments(row, topics, labels) for row in range(len(docs))]

    def set_annotations(self, docs: Sequence[Doc], predictions: Sequence[list[Segment]]) -> None:
        for doc, segments in zip(docs, predictions, strict=True):
            doc.spans[self.spans_key] = [Span(doc, *segment) for segment in segments]

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Adds `topics_score`: the accuracy or, with no labels, agreement with corrected ones."""
        examples = list(examples)
        scores = super().score(examples, spans_key=self.spans_key, **kwargs)
        estimate = scores.get("topics_accuracy")
        return scores | {
            "topics_score": self._agreement(examples) if estimate is None else estimate
        }

    def findings(self, cases: Cases) -> dict[str, Findings]:
        return {"topics": topic_findings(cases, self.spans_key)}

    def corpus_fields(self, doc: Doc, given: Supervision, line: dict[str, Any]) -> dict[str, Any]:
        fields = {"segments": list(map(span_fields, doc.spans.get(self.spans_key, ())))}
        if given.turns is not None and line["turns"]:
            topics = zip(line["turns"], turn_topics(doc, self.spans_key, given.turns), strict=True)
            fields["turns"] = [turn | {"topic": topic} for turn, topic in topics]
        return fields

    def _agreement(self, examples: Sequence[Example]) -> float | None:
        found, expected = [], []
        for batch in batches(examples, len(examples)):
            docs = [example.predicted for example in batch]
            if (turns := self._turns(docs)).size:
                expected += [self.labels[t] for t in self._labeller(self._evidence(batch, turns))]
                for row, doc in enumerate(docs):
                    segments = [
                        (s.start, s.end, s.label_) for s in doc.spans.get(self.spans_key, ())
                    ]
                    found += topics_at(segments, turns.tokens(row)[0].tolist())
        return fmean(map(eq, found, expected, strict=True)) if found else None
