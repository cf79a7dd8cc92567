"""The `mmrn_linker` component."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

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
from ..corpus import NIL, UNLABELLED, supervision
from ..encoders.vectors import vector_width
from ..errors import MmrnError
from ..evaluation.verdicts import judge_links
from ..kb.component import KnowledgeBaseFinder
from ..learning import LatticeProblem
from ..pipe import RewardPipe, batches
from .candidates import CandidateFinder, Candidates, common_attributes
from .decisions import PRIOR_CALIBRATION, Decider, Decision, Prediction, Presets
from .gold import Marked, on_tokens
from .matching import Generator
from .memory import Memory, count_usage, list_aliases
from .model import LinkNetwork
from .rewards import LinkingBatch
from .scorer import X
from .space import LinkSpace
from .training import TrainingCandidates

IOB_BEGIN = 3
logger = logging.getLogger("spacy")


@dataclass(frozen=True)
class LinkingProblem(LatticeProblem):
    """`others` train the first pass, and the choice for mentions that are given."""

    others: Sequence[LatticeProblem] = ()


class EntityLinker(RewardPipe):
    prior_calibration = PRIOR_CALIBRATION

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        find_kb: KnowledgeBaseFinder,
        generator: Generator,
        detect: bool | None,
        degrees: bool,
        recall_bias: float,
        threshold: float,
        k_best: int,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, model, name, **settings)
        self.find_kb, self.generator, self.detect, self.degrees = (
            find_kb,
            generator,
            detect,
            degrees,
        )
        self.recall_bias, self.threshold = float(recall_bias), float(threshold)
        self.k_best = int(k_best)
        if self.k_best < 1:
            raise MmrnError(f"[{name}] k_best must be 1 or more, not {k_best}.")
        self._source = _Source()

    def finder(self) -> CandidateFinder:
        """The candidate finder for the pipeline's present knowledge base."""
        return self._candidates().finder

    def _candidates(self) -> TrainingCandidates:
        kb, saved, source = self.find_kb(), self.model.attrs["memory"], self._source
        if (
            source.candidates is None
            or source.candidates.finder.kb is not kb
            or source.saved is not saved
        ):
            memory = Memory(**saved)
            finder = self._make_finder(memory)
            source = self._source = _Source(TrainingCandidates(finder, memory), saved)
        assert source.candidates is not None
        return source.candidates

    def _make_finder(self, memory: Memory) -> CandidateFinder:
        kb = self.find_kb()
        return CandidateFinder(
            kb,
            self.generator,
            degrees=self.degrees,
            values=False,
            attributes=self.cfg.get("attributes", ()),
            memory=memory.recall(kb),
        )

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        super().initialize(get_examples, nlp=nlp)
        self.cfg["attributes"] = common_attributes(self.find_kb())
        aliases = list_aliases(get_examples())
        memory = Memory(aliases, self._add_unlisted({id for _, id, _, _ in aliases}))
        usage, folds = count_usage(get_examples(), self._make_finder(memory))
        self.model.attrs["memory"] = replace(memory, usage=usage, usage_folds=folds).to_dict()

    def _add_unlisted(self, linked: set[str]) -> list[str]:
        kb = self.find_kb()
        unlisted = sorted(id for id in linked if kb.node(id) is None)
        if unlisted:
            examples = ", ".join(map(repr, unlisted[:3]))
            if len(unlisted) == len(linked):
                raise MmrnError(
                    f"[{self.name}] The knowledge base has none of the ids that the training data "
                    f"links to, such as {examples}. Is it the right one?"
                )
            logger.warning(
                f"[{self.name}] {len(unlisted):,} of the {len(linked):,} ids in the training data, "
                f"such as {examples}, are not in the knowledge base. The pipeline's copy gains them."
            )
            self.find_kb.pipe.add(entities=[(id, id) for id in unlisted])
        return unlisted

    def describe(self, examples: Iterable[Example], nlp: Language | None) -> dict[str, Any]:
        return {"vector_width": vector_width(self.vocab)}

    def make_problem(
        self, examples: Sequence[Example], tokens: Tensor, network: LinkNetwork
    ) -> LinkingProblem:
        docs, labels = [example.predicted for example in examples], list(map(supervision, examples))
        source, rng = self._candidates(), self.make_rng()
        finder, candidates = source.finder, source(docs, rng)
        scored = network(tokens, candidates, finder.entities(self.vocab), finder.facts)

        def problems(space: LinkSpace, *passes: Tensor) -> list[LatticeProblem]:
            reward = self.reward_function(LinkingBatch(examples, labels, finder.kb, space, rng))
            return [
                LatticeProblem(
                    space.lattice(scores.numpy(force=True)),
                    *(space.scores_by_action(scores), None, reward, rng, self.beam_width),
                )
                for scores in passes
            ]

        final, first = problems(LinkSpace.free(candidates), scored.final, scored.first)
        marked = [
            on_tokens(doc, label.links or ()) for doc, label in zip(docs, labels, strict=True)
        ]
        space = LinkSpace.around(candidates, *_given(docs, marked))
        others = [first, *problems(space, network.score_links(scored, space))]
        return LinkingProblem(**vars(final), others=others)

    def loss(self, problem: LinkingProblem) -> Tensor:
        objective = super().loss
        return objective(problem) + X("LO", 0.5) * sum(map(objective, problem.others))

    def analyse(
        self, docs: Sequence[Doc], tokens: Tensor, network: LinkNetwork
    ) -> list[Prediction]:
        presets = Presets.of(docs, list(map(_marked, docs)), self._detects())
        return self._decide(docs, tokens, network, presets)

    def _decide(
        self, docs: Sequence[Doc], tokens: Tensor, network: LinkNetwork, presets: Presets
    ) -> list[Prediction]:
        finder = self.finder()
        if not len(tokens):
            return [Prediction([], []) for _ in docs]
        candidates = finder(docs)
        scored = network(tokens, candidates, finder.entities(self.vocab), finder.facts)
        if presets.open_tokens.all():
            space = LinkSpace.free(candidates)
        else:
            space = LinkSpace.around(candidates, *presets)
        scores = network.score_links(scored, space).numpy(force=True) + np.float32(self.recall_bias)
        decide = Decider(finder.kb, self.calibrator, self.beam_width, self.k_best)
        return decide(space, scores, presets.mentions)

    def score_candidates(self, docs: Sequence[Doc]) -> tuple[Candidates, Floats]:
        """Every candidate in the Docs and its score, whether or not it would be linked."""
        self.require_trained()
        finder = self.finder()
        candidates = finder(docs)
        with torch.inference_mode():
            entities = finder.entities(self.vocab)
            scored = self.shim.averaged(self.encode(docs), candidates, entities, finder.facts)
        return candidates, scored.final.numpy(force=True)

    def _detects(self) -> bool:
        """Unless told, the linker finds mentions if no trained recogniser runs before it."""
        if self.detect is not None:
            return self.detect
        nlp = self.find_kb.nlp
        for name, component in nlp.pipeline:
            if component is self:
                break
            trained = getattr(component, "is_trainable", False)
            if trained and "doc.ents" in nlp.get_pipe_meta(name).assigns:
                return False
        return True

    def set_annotations(self, docs: Sequence[Doc], predictions: Sequence[Prediction]) -> None:
        for doc, (decisions, analyses) in zip(docs, predictions, strict=True):
            preset = {entity.start: entity for entity in doc.ents} if _has_entities(doc) else {}
            spans = []
            for start, end, id, given, confidence, _, candidates in decisions:
                if confidence < self.threshold and id != NIL:
                    id, confidence = NIL, round(1 - confidence, 6)
                span = _link(doc, Marked(start, end, id), preset)
                record = {"confidence": confidence, "candidates": candidates}
                extension.store(doc, extension.MENTION, record, span.start_char, span.end_char)
                if given or id != NIL:
                    spans.append(span)
            unknown = not doc.has_annotation(ENT_IOB, require_complete=True)
            doc.set_ents(spans, default="outside" if unknown and not preset else "unmodified")
            if analyses:
                readings = [
                    (
                        score,
                        list((preset | {m.start: _link(doc, m, preset) for m in links}).values()),
                    )
                    for score, links in analyses
                ]
                extension.store_analyses(doc, readings)

    def judge(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        docs = [example.predicted.copy() for example in examples]
        judged = []
        for doc, example, (decisions, _) in zip(docs, examples, self.predict(docs), strict=True):
            by_start = {decision.start: decision for decision in decisions}
            doc.set_ents([_link(doc, Marked(*decision[:3]), {}) for decision in decisions])
            if verdicts := judge_links(Example(doc, example.reference)):
                for spans, right in ((verdicts.right, True), (verdicts.wrong, False)):
                    judged += [
                        (by_start[s.start].evidence, right) for s in spans if s.start in by_start
                    ]
        detects = self._detects()
        for gold, decision in self._on_gold_mentions(examples):
            if detects or decision.id == NIL:
                judged.append((decision.evidence, decision.id == gold))
        evidence = np.array([row for row, _ in judged]).reshape(-1, len(PRIOR_CALIBRATION) - 1)
        return evidence, np.array([right for _, right in judged], bool)

    def _on_gold_mentions(self, examples: Sequence[Example]) -> list[tuple[str | None, Decision]]:
        """Each marked mention's id, and what the linker decides when given its span."""
        pairs: list[tuple[str | None, Decision]] = []
        for batch in batches(examples, len(examples)):
            docs = [example.predicted for example in batch]
            marked = [on_tokens(eg.predicted, supervision(eg).links or ()) for eg in batch]
            with torch.inference_mode():
                tokens = self.encode(docs)
                predictions = self._decide(docs, tokens, self.shim.averaged, _given(docs, marked))
            for spans, (decisions, _) in zip(marked, predictions, strict=True):
                pairs.extend(zip((span.kb_id for span in spans), decisions, strict=True))
        return pairs

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Adds, over the gold links, how often the first candidate is right and how often any is."""
        examples = list(examples)
        ranks = [
            [id == gold for id, _, _ in decision.candidates]
            for gold, decision in self._on_gold_mentions(examples)
            if gold != NIL
        ]
        return super().score(examples, **kwargs) | {
            "links_accuracy": sum(any(r[:1]) for r in ranks) / len(ranks) if ranks else None,
            "links_candidate_recall": sum(map(any, ranks)) / len(ranks) if ranks else None,
        }


@dataclass(frozen=True)
class _Source:
    """The candidate finder, and the saved memory that it was made from. A copy starts afresh."""

    candidates: TrainingCandidates | None = None
    saved: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Source, ()


def _given(docs: Sequence[Doc], marked: Sequence[Sequence[Marked]]) -> Presets:
    unlinked = [[span._replace(kb_id=None) for span in spans] for spans in marked]
    return Presets.of(docs, unlinked, detect=False)


def _has_entities(doc: Doc) -> bool:
    return bool((doc.to_array(ENT_IOB) == IOB_BEGIN).any())


def _marked(doc: Doc) -> list[Marked]:
    """The entities on a Doc. One that is linked, or a blocked token, stays as it is."""
    begins = np.flatnonzero(doc.to_array(ENT_IOB) == IOB_BEGIN).tolist()
    if not begins:
        return []
    blocked = [Marked(i, i + 1, NIL) for i in begins if not doc[i].ent_type]
    return [Marked(ent.start, ent.end, ent.kb_id_ or None) for ent in doc.ents] + blocked


def _link(doc: Doc, marked: Marked, preset: dict[int, Span]) -> Span:
    start, end, id = marked
    if start in preset:
        return Span(doc, start, end, preset[start].label, kb_id=id or "", span_id=preset[start].id)
    return Span(doc, start, end, UNLABELLED, kb_id=id or "")
