"""The `mmrn_ner` component."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.attrs import ENT_IOB
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model
from torch import Tensor

from .. import extension
from ..arrays import Bools, Floats
from ..corpus import UNLABELLED, supervision
from ..corpus.examples import has_verdicts
from ..encoders.layout import Layout
from ..errors import MmrnError
from ..evaluation.estimates import estimate_entity_f
from ..evaluation.verdicts import judge_entities
from ..iob import blocked_tokens
from ..learning import LatticeProblem, search_lattice
from ..networks import take_rows, to_host
from ..pipe import RewardPipe
from ..search import Lattice, Paths
from .augmentation import Augmenter
from .guesses import Guesser, estimate_marked_share
from .model import EntityTagger
from .rehearsal import Rehearsal
from .rewards import TaggingBatch
from .space import Entity, TagSet, locate_entities, tag_set


class Prediction(NamedTuple):
    """What was found in one Doc."""

    entities: list[Entity]
    evidence: Floats  # (entities, features), for the calibrator
    confidences: list[float]
    analyses: list[tuple[float, list[Entity]]]  # the k best with their scores, if k > 1


class EntityRecognizer(RewardPipe):
    prior_calibration = (2.0, 0.0, 0.0, -1.0)
    takes_feedback = True

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        recall_bias: float,
        threshold: float,
        k_best: int,
        augment: bool,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, model, name, **settings)
        self.recall_bias, self.threshold = float(recall_bias), float(threshold)
        self.k_best = int(k_best)
        # Another reward may read offsets or feedback, which a varied copy would falsify.
        self.augmenter = Augmenter() if augment and self.reward == "tags" else None
        self.rehearsal = Rehearsal()
        if self.k_best < 1:
            raise MmrnError(f"[{name}] k_best must be 1 or more, not {k_best}.")

    @property
    def tags(self) -> TagSet:
        return tag_set(len(self.labels))

    def add_label(self, label: str) -> int:
        """Add a label. A trained model keeps its weights, and its predictions."""
        if not isinstance(label, str) or not label:
            raise MmrnError(f"[{self.name}] A label must be a non-empty string, not {label!r}.")
        if label in self.labels:
            return 0
        self.cfg["labels"] = [*self.labels, label]
        self.vocab.strings.add(label)
        if self.shim.shapes is not None:
            smaller, shapes = self.shim.averaged, self.shim.shapes | {"n_labels": len(self.labels)}
            self.shim.construct(**shapes).inherit(smaller)
        return 1

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        for label in labels or ():
            self.add_label(label)
        super().initialize(get_examples, nlp=nlp)
        self.cfg["marked_share"] = estimate_marked_share(get_examples())
        self.cfg["verdicts"] = has_verdicts(get_examples())

    def describe(self, examples: Iterable[Example], nlp: Language | None) -> dict[str, Any]:
        labels = set()
        for example in examples:
            labels |= {entity.label_ for entity in example.reference.ents}
            labels |= {span.label or UNLABELLED for span in supervision(example).placed}
        for label in sorted(labels):
            self.add_label(label)
        if not self.labels and self.reads_feedback:
            self.add_label(UNLABELLED)
        if not self.labels:
            raise MmrnError(
                f"[{self.name}] found no entities to learn from. Give `nlp.initialize` examples "
                "with labelled spans, or call `add_label` first."
            )
        return {"n_labels": len(self.labels)}

    def augment(self, examples: Sequence[Example]) -> Sequence[Example]:
        rng = self.make_rng()
        examples = self.rehearsal(examples, rng)
        if self.augmenter is None:
            return examples
        return [self.augmenter(example, rng) for example in examples]

    def untrained_advice(self) -> str:
        return (
            " With no labels, let an existing pipeline label your texts and train on those: "
            "`python -m spacy mmrn predict en_core_web_lg texts.txt train.jsonl`."
        )

    def make_problem(
        self, examples: Sequence[Example], tokens: Tensor, network: EntityTagger
    ) -> LatticeProblem:
        docs = [example.predicted for example in examples]
        layout, rng = Layout.of(docs), self.make_rng()
        # Raw text has no sentence starts, so training must not lean on them as a constraint.
        lattice, scores = self._score(docs, layout, tokens, network, within_sentences=False)

        @torch.no_grad()
        def teacher() -> Lattice:
            # A shared encoder has run once for all its listeners.
            calm = tokens if self.listens else self.encode(docs)
            return self._score(docs, layout, calm, self.shim.averaged, within_sentences=False)[0]

        guesser = Guesser(
            self.cfg["marked_share"], self.cfg["updates"], self.cfg.get("verdicts", False)
        )
        batch = TaggingBatch(examples, layout, self.labels, rng, lattice, teacher, guesser)
        reward = self.reward_function(batch)
        return LatticeProblem(lattice, scores, network.transitions, reward, rng, self.beam_width)

    def analyse(
        self, docs: Sequence[Doc], tokens: Tensor, network: EntityTagger
    ) -> list[Prediction]:
        if not docs:
            return []
        layout = Layout.of(docs)
        lattice, _ = self._score(docs, layout, tokens, network, within_sentences=True)
        biased = lattice
        if self.recall_bias:
            biased = lattice.reweighted(1.0, np.float32(self.recall_bias) * self.tags.opens)
        paths = search_lattice(biased, self.beam_width, self.k_best)
        best = paths.top(1) if self.k_best > 1 else paths
        evidence = self._evidence(lattice, best)
        confidences = self.calibrator(evidence).round(6).tolist()
        predictions = [Prediction([], evidence[:0], [], []) for _ in docs]
        start = 0
        located = locate_entities(best, layout, self.labels)
        for item, entities in zip(best.items.tolist(), located, strict=True):
            rows = slice(start, start := start + len(entities))
            predictions[item] = Prediction(entities, evidence[rows], confidences[rows], [])
        if self.k_best > 1:
            scores = paths.scores - paths.scores[np.searchsorted(paths.items, paths.items)]
            located = locate_entities(paths, layout, self.labels)
            for item, score, entities in zip(paths.items, scores.tolist(), located, strict=True):
                predictions[item].analyses.append((score, entities))
        return predictions

    def set_annotations(self, docs: Sequence[Doc], predictions: Sequence[Prediction]) -> None:
        for doc, prediction in zip(docs, predictions, strict=True):
            kept, blocked = _presets(doc)
            spans = []
            for entity, confidence in zip(prediction.entities, prediction.confidences, strict=True):
                if confidence >= self.threshold:
                    spans.append(span := Span(doc, *entity))
                    record = {"confidence": confidence}
                    extension.store(doc, extension.MENTION, record, span.start_char, span.end_char)
            doc.set_ents(kept + spans, blocked=blocked)
            if prediction.analyses:
                analyses = [
                    (score, kept + [Span(doc, *entity) for entity in entities])
                    for score, entities in prediction.analyses
                ]
                extension.store_analyses(doc, analyses)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Adds `ents_score`, by which training chooses a model from any kind of label."""
        examples = list(examples)
        reward = self.mean_reward(examples, lambda doc: list(doc.ents))
        estimate = estimate_entity_f(examples) if reward is None else reward
        return super().score(examples, **kwargs) | {"ents_score": estimate}

    def judge(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        docs = [example.predicted.copy() for example in examples]
        evidence, correct = [], []
        for doc, example, prediction in zip(docs, examples, self.predict(docs), strict=True):
            doc.set_ents([Span(doc, *entity) for entity in prediction.entities])
            if verdicts := judge_entities(Example(doc, example.reference)):
                rows = {entity[0]: row for row, entity in enumerate(prediction.entities)}
                judged = verdicts.right + verdicts.wrong
                evidence += [prediction.evidence[rows[span.start]] for span in judged]
                correct += [True] * len(verdicts.right) + [False] * len(verdicts.wrong)
        n_features = len(self.prior_calibration) - 1
        return np.array(evidence).reshape(-1, n_features), np.array(correct, dtype=bool)

    def _score(
        self,
        docs: Sequence[Doc],
        layout: Layout,
        tokens: Tensor,
        network: EntityTagger,
        *,
        within_sentences: bool,
    ) -> tuple[Lattice, Tensor]:
        scores = take_rows(network(tokens), layout.tokens)
        on_host, transitions = to_host(scores, network.transitions)
        lattice = self.tags.lattice(
            docs, layout, on_host, transitions, within_sentences=within_sentences
        )
        return lattice, scores

    def _evidence(self, lattice: Lattice, best: Paths) -> Floats:
        """For each entity: its margin, its size, and the score of its weakest tag.

        The margin is by how much the best path with it beats the best without. A path lacks an
        entity when it differs at any of its words, so that is the least of theirs.
        """
        found, _ = self.tags.entities(best)
        words = np.array([lattice.margins(best), lattice.scores.ravel()[best.actions]])
        margins, scores = np.arcsinh(found.least(words))
        return np.array([margins, np.log(found.lengths), scores]).T


def _presets(doc: Doc) -> tuple[list[Span], list[Span]]:
    """The entities and the blocked tokens that are already on a Doc."""
    if not doc.has_annotation(ENT_IOB):
        return [], []
    return list(doc.ents), [doc[i : i + 1] for i in blocked_tokens(doc)]
