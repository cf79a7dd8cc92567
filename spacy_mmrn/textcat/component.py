"""The `mmrn_textcat` component."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model
from torch import Tensor

from ..arrays import Floats, Ints, ranges
from ..classifier import ClassifierPipe
from ..corpus.predictions import span_fields
from ..encoders.layout import Layout, word_hashes
from ..encoders.vectors import vector_width
from ..errors import MmrnError
from ..evaluation.classes import best_class, class_findings
from ..evaluation.findings import Cases, Findings
from ..learning import Phase, Problem, SampledProblem, search_lattice
from ..networks import take_rows
from ..pipe import BATCH_WORDS, batches
from ..search import Lattice, Paths
from .model import TextNetwork
from .rewards import ClassifyingBatch
from .space import SHARES, MarkSpace

SAMPLES = 4  # structures a text, beside the best


class Prediction(NamedTuple):
    scores: Floats  # of each class, before calibration
    stretches: list[tuple[int, int]]  # of tokens


class Lesson(NamedTuple):
    """What one batch teaches the classifier and the policy."""

    class_loss: Tensor
    marks: Problem | None
    selection: Problem | None = None


class TextCategorizer(ClassifierPipe):
    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        structure: str,
        share: float | None,
        spans_key: str,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, model, name, **settings)
        if structure not in SHARES:
            raise MmrnError(f"[{name}] structure must be one of {', '.join(SHARES)}.")
        self.structure, self.spans_key = structure, spans_key
        self.share = SHARES[structure] if share is None else float(share)
        if not 0 < self.share <= 1:
            raise MmrnError(f"[{name}] share must be above 0 and at most 1, not {share}.")

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        super().initialize(get_examples, nlp=nlp, labels=labels)
        if (vectors := self.shim.averaged.types.vectors) is not None:
            vectors.remember(self.vocab)
        bayes = self.shim.averaged.bayes
        for batch in batches(filter(self.label_of, get_examples()), BATCH_WORDS):
            layout = Layout.of(docs := [example.predicted for example in batch])
            numbers = self.label_numbers(map(self.label_of, batch))
            bayes.count(word_hashes(docs)[layout.tokens, 1], layout.bounds, numbers)
        bayes.finish()

    def describe(self, examples: Iterable[Example], nlp: Language | None) -> dict[str, Any]:
        shapes = super().describe(examples, nlp) | {"structure": self.structure}
        return shapes | {"vector_width": vector_width(self.vocab)}

    def require_trained(self) -> None:
        super().require_trained()
        if (trained := (self.shim.shapes or {})["structure"]) != self.structure:
            raise MmrnError(f"[{self.name}] was trained with structure={trained!r}. Train it anew.")

    def make_problem(
        self, examples: Sequence[Example], tokens: Tensor, network: TextNetwork
    ) -> Any:
        names = list(map(self.label_of, examples))
        texts = _Texts(self, [eg.predicted for eg in examples], tokens, list(map(bool, names)))
        if not len(texts.rows):
            return None
        labels = self.label_numbers(names[row] for row in texts.rows)
        phase = Phase.at(self.cfg["updates"], self.warm_start)
        paths, marks = texts.space.plain(), None
        if self.structure != "none" and phase is not Phase.WARM_START:
            lattice, scores = texts.lattice(network)
            reward = self.reward_function(ClassifyingBatch(labels, texts.judge))
            marks = SampledProblem(
                lattice, scores, None, reward, self.make_rng(), self.beam_width, SAMPLES
            )
            if phase is Phase.POLICY:
                return Lesson(torch.zeros(()), marks)
            # Never the best-rewarded structure, which was chosen knowing the label.
            paths = search_lattice(lattice, self.beam_width)
        read = texts.space.structures(paths)
        scores = network.classify(take_rows(texts.embed(network), read.words), read)
        kept, selection = self.select(
            [examples[row] for row in texts.rows.tolist()], scores, labels, network
        )
        return Lesson(-scores[kept, labels[kept]].sum(), marks, selection)

    def loss(self, problem: Lesson) -> Tensor:
        return problem.class_loss + super().loss(list(filter(None, problem[1:])))

    def analyse(
        self, docs: Sequence[Doc], tokens: Tensor, network: TextNetwork
    ) -> list[Prediction]:
        predictions = [Prediction(np.zeros(len(self.labels), np.float32), [])] * len(docs)
        if not len(tokens) or not len((texts := _Texts(self, docs, tokens)).rows):
            return predictions
        space = texts.space
        paths = space.plain()
        if self.structure != "none":
            lattice, _ = texts.lattice(network)
            paths = search_lattice(lattice, self.beam_width)
        firsts, lasts, offsets = space.stretches(paths)
        origins = texts.layout.token_bounds[texts.rows].repeat(np.diff(offsets))
        starts, ends = texts.tokens[firsts] - origins, texts.tokens[lasts] + 1 - origins
        stretches = list(zip(starts.tolist(), ends.tolist(), strict=True))
        structures = space.structures(paths)
        read = structures.words
        votes = network.bayes(texts.hashes[read, 1], read, read.searchsorted(space.bounds))
        votes = votes + network.classify(texts.embed(network, read), structures).numpy()
        for row, scores, own in zip(texts.rows, votes, pairwise(offsets), strict=True):
            predictions[row] = Prediction(scores, stretches[slice(*own)])
        return predictions

    def set_annotations(self, docs: Sequence[Doc], predictions: Sequence[Prediction]) -> None:
        labels, chances = self.labels, self.chances([each.scores for each in predictions])
        for doc, prediction, own in zip(docs, predictions, chances, strict=True):
            doc.cats.update(zip(labels, own, strict=True))
            if self.structure != "none":
                label = labels[own.index(max(own))]
                doc.spans[self.spans_key] = [
                    Span(doc, *ends, label) for ends in prediction.stretches
                ]

    def class_scores(self, docs: Sequence[Doc]) -> list[Floats]:
        return [prediction.scores for prediction in self.predict(docs)]

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        return super().score(examples, labels=self.labels, spans_key=self.spans_key, **kwargs)

    def findings(self, cases: Cases) -> dict[str, Findings]:
        return {"class": class_findings(cases, self.labels, self.spans_key)}

    def corpus_fields(self, doc: Doc, *_: Any) -> dict[str, Any]:
        evidence = list(map(span_fields, doc.spans.get(self.spans_key, ())))
        return {"label": best_class(doc, self.labels), "evidence": evidence}


class _Texts:
    """Those Docs of a batch that have words and are wanted."""

    def __init__(
        self,
        component: TextCategorizer,
        docs: Sequence[Doc],
        tokens: Tensor,
        wanted: Sequence[bool] | bool = True,
    ) -> None:
        self.component, self.layout = component, Layout.of(docs)
        lengths = np.diff(self.layout.bounds)
        self.rows = np.flatnonzero((lengths > 0) & wanted)
        self.tokens = self.layout.tokens[ranges(self.layout.bounds[self.rows], lengths[self.rows])]
        self.hashes = word_hashes(docs)[self.tokens]
        self.states = take_rows(tokens, self.tokens)
        bounds = np.append(0, lengths[self.rows].cumsum())
        self.space = MarkSpace(component.structure, component.share, bounds)

    def lattice(self, network: TextNetwork) -> tuple[Lattice, Tensor]:
        return self.space.lattice(network.score_marks(self.states, self.hashes[:, 1]))

    def embed(self, network: TextNetwork, words: Ints | slice = slice(None)) -> Tensor:
        types = network.types(self.component.vocab, self.hashes[words])
        return network.embed(types, self.states[words])

    @torch.no_grad()
    def judge(self, paths: Paths) -> Tensor:
        """The averaged classifier's log-probabilities."""
        read = self.space.structures(paths)
        return self.component.shim.averaged.classify(take_rows(self._words, read.words), read)

    @cached_property
    def _words(self) -> Tensor:
        return self.embed(self.component.shim.averaged)
