"""The `mmrn_linker` component."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model
from torch import Tensor

from ..arrays import Bools, Floats
from ..corpus import NIL, supervision
from ..corpus.names import presumed_share
from ..encoders.vectors import vector_width
from ..errors import MmrnError
from ..evaluation.findings import Cases, Findings
from ..evaluation.verdicts import judge_links
from ..kb.component import KnowledgeBaseFinder
from ..pipe import RewardPipe, batches
from .annotations import Presets, annotate
from .candidates import CandidateFinder, Candidates, common_attributes
from .decisions import PRIOR_CALIBRATION, Decider, Decision, Prediction
from .discovery import survey
from .entity_scores import entity_list_findings, judge_by_entities, links_of, score_entity_lists
from .matching import Generator
from .memory import Memory, count_usage, list_aliases
from .model import LinkNetwork
from .problem import LinkingProblem, ProblemMaker
from .space import LinkSpace
from .training import TrainingCandidates
from .unlisted import find_unlisted

SMALL_CORPUS = 3000  # links


class EntityLinker(RewardPipe):
    prior_calibration = PRIOR_CALIBRATION
    takes_feedback = True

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
        self.find_kb, self.generator = find_kb, generator
        self.detect, self.degrees = detect, degrees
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
        if (meaning := self.shim.averaged.meaning) is not None:
            meaning.remember(self.vocab)
        self.cfg["attributes"] = common_attributes(self.find_kb())
        if added := find_unlisted(self.find_kb(), map(supervision, get_examples()), self.name):
            self.find_kb.pipe.add(entities=[(id, id) for id in added])
        self._memorise(get_examples, added)

    def _memorise(self, get_examples: Callable[[], Iterable[Example]], added: list[str]) -> None:
        """Each pass over the examples finds candidates with what the pass before it learned."""
        finder = self._make_finder(Memory())
        found, self.cfg["listed_share"] = survey(get_examples(), finder)
        discovered = [(text, finder.kb.ids[node], 0, 1) for text, node in found]
        aliases = list_aliases(get_examples(), self._make_finder(Memory(discovered)))
        self.cfg["links"] = sum(count for *_, count in aliases)
        memory = Memory(aliases, added)
        # Partial examples understate how often a phrase is linked, so they count only when alone.
        for partial in (False, True):
            usage, folds = count_usage(get_examples(), self._make_finder(memory), partial=partial)
            if usage:
                break
        self.model.attrs["memory"] = replace(memory, usage=usage, usage_folds=folds).to_dict()

    def describe(self, examples: Iterable[Example], nlp: Language | None) -> dict[str, Any]:
        return {"vector_width": vector_width(self.vocab)}

    def update(
        self, examples: Iterable[Example], *, drop: float = 0.0, **options: Any
    ) -> dict[str, float]:
        """`drop` is the rate for a small corpus. A larger one needs less."""
        links = max(self.cfg.get("links", 0), SMALL_CORPUS)
        return super().update(examples, drop=drop * (SMALL_CORPUS / links) ** 0.25, **options)

    def make_problem(
        self, examples: Sequence[Example], tokens: Tensor, network: LinkNetwork
    ) -> LinkingProblem:
        presumed = presumed_share(self.cfg.get("listed_share"))
        settings = (self.reward_function, self.make_rng(), self.beam_width, presumed)
        return ProblemMaker(network, self._candidates(), *settings)(examples, tokens)

    def loss(self, problem: LinkingProblem) -> Tensor:
        objective = super().loss
        return sum(
            (weight * objective(other) for weight, other in problem.others), objective(problem)
        )

    def analyse(
        self, docs: Sequence[Doc], tokens: Tensor, network: LinkNetwork
    ) -> list[Prediction]:
        return self._decide(docs, tokens, network, Presets.on(docs, self._detects()))

    def _decide(
        self, docs: Sequence[Doc], tokens: Tensor, network: LinkNetwork, presets: Presets
    ) -> list[Prediction]:
        finder = self.finder()
        if not len(tokens) or not (len(presets.mentions) or presets.open_tokens.any()):
            return [Prediction([], []) for _ in docs]
        candidates = finder(docs)
        scored = network(docs, tokens, candidates, finder)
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
            scored = self.shim.averaged(docs, self.encode(docs), candidates, finder)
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
        for doc, prediction in zip(docs, predictions, strict=True):
            annotate(doc, prediction, self.threshold)

    def judge(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        docs = [example.predicted.copy() for example in examples]
        judged = []
        for doc, example, prediction in zip(docs, examples, self.predict(docs), strict=True):
            annotate(doc, prediction, threshold=0.0)
            made = {decision.start: decision.evidence for decision in prediction.decisions}
            result = Example(doc, example.reference)
            links = judge_by_entities(result, self.find_kb())
            if verdicts := judge_links(result):
                links = [(s, True) for s in verdicts.right] + [(s, False) for s in verdicts.wrong]
            judged += [(made[span.start], right) for span, right in links if span.start in made]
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
            docs, (ids, presets) = [example.predicted for example in batch], Presets.gold(batch)
            with torch.inference_mode():
                predictions = self._decide(docs, self.encode(docs), self.shim.averaged, presets)
            pairs += zip(ids, (d for decisions, _ in predictions for d in decisions), strict=True)
        return pairs

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Adds scores on gold mentions, and `links_score`, by which training chooses a model."""
        examples = list(examples)
        ranks = [
            [id == gold for id, _, _ in decision.candidates]
            for gold, decision in self._on_gold_mentions(examples)
            if gold != NIL
        ]
        scores = super().score(examples, **kwargs)
        scores["links_entities"] = score_entity_lists(examples, self.find_kb())
        parts = [scores.get(name) for name in ("links_f", "links_overlap_f", "links_entities")]
        known = [part for part in parts if part is not None]
        reward = self.mean_reward(examples, links_of)
        return scores | {
            "links_score": fmean(known) if reward is None and known else reward,
            "links_accuracy": sum(any(r[:1]) for r in ranks) / len(ranks) if ranks else None,
            "links_candidate_recall": sum(map(any, ranks)) / len(ranks) if ranks else None,
        }

    def findings(self, cases: Cases) -> dict[str, Findings]:
        """Those of the lines with only `entities`. Linked spans are judged as any linker's are."""
        return {"links": entity_list_findings(cases, self.find_kb())}


@dataclass(frozen=True)
class _Source:
    """The candidate finder, and the saved memory that it was made from. A copy starts afresh."""

    candidates: TrainingCandidates | None = None
    saved: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Source, ()
