"""The `mmrn_kbqa` component."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import logger
from spacy.vocab import Vocab
from thinc.api import Model
from torch import Tensor

from .. import extension
from ..arrays import Bools, Floats, offsets_of, ranges
from ..corpus import Supervision, supervision
from ..encoders.vectors import vector_width
from ..errors import MmrnError
from ..evaluation.findings import Cases, Findings, answer_findings
from ..evaluation.metrics import score_answers
from ..kb.component import KnowledgeBaseFinder
from ..kb.literals import normalise
from ..linker.matching import Generator
from ..pipe import RewardPipe
from .decision import choose
from .lessons import Lesson, Teacher
from .model import QueryScorer
from .oracle import Guide
from .problem import QueryProblem
from .questions import Links, Questions
from .records import MAX_TOKENS, Limits
from .reporting import Reporter, declined
from .rewards import Gold, answer_rewards
from .schema import Schema, Threshold
from .scoring import BatchScorer
from .space import Beam, Queries, QuerySpace
from .thresholds import agree_on_thresholds
from .topics import Topics, start_from_linker

SEARCHED_AT_ONCE = 64  # questions; more would only fall out of the processor's cache
SURVEYED = 3000  # training questions that are searched before training starts
# The share of training questions whose topic is hidden, to teach declining unknown topics.
HIDDEN_TOPICS = 0.02
PREDICTION_MARGIN, TRAINING_MARGIN = 4.0, 7.0
TRAINING_QUERIES = 16  # of each question, from each of its two searches


class QuestionAnswerer(RewardPipe):
    """Answers each Doc as one question. docs/kbqa.md explains the settings."""

    prior_calibration = (0.5, 0.0, 0.0)
    takes_feedback = True

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        find_kb: KnowledgeBaseFinder,
        candidates: Generator,
        topics: str,
        sampled_links: int,
        limits: Limits,
        threshold: float,
        alternatives: int,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, model, name, **settings)
        self.find_kb, self.candidates, self.topics = find_kb, candidates, topics
        self.sampled_links, self.limits = sampled_links, limits
        self.threshold, self.alternatives = threshold, alternatives
        self._bound: _Bound | None = None
        for setting, is_valid, expected in (
            ("topics", topics in ("joint", "ents"), '"joint" or "ents"'),
            ("beam_width", self.beam_width > 0, "1 or more: query graphs have no exact search"),
            ("sampled_links", sampled_links > 0, "1 or more"),
            ("max_hops", 1 <= limits.hops <= 4, "from 1 to 4"),
            ("max_constraints", 0 <= limits.constraints <= 4, "from 0 to 4"),
            ("budget", limits.budget > 0, "1 or more"),
            ("threshold", 0 <= threshold <= 1, "from 0 to 1"),
            ("alternatives", alternatives >= 0, "0 or more"),
        ):
            if not is_valid:
                raise MmrnError(f"[{name}] {setting} must be {expected}.")

    @property
    def bound(self) -> _Bound:
        """What is derived from the pipeline's knowledge base, which may be swapped at any time."""
        kb, bound = self.find_kb(), self._bound
        thresholds = [Threshold(*row) for row in self.cfg.get("thresholds", ())]
        if bound is None or bound.schema.kb is not kb or bound.schema.thresholds != thresholds:
            degrees = self.model.attrs["degree_features"]
            topics = Topics(kb, self.candidates, from_ents=self.topics == "ents", degrees=degrees)
            bound = self._bound = _Bound(Schema(kb, self.vocab, thresholds), topics, self.limits)
        return bound

    # Training

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        linker: str | Path | None = None,
    ) -> None:
        """`linker` is a pipeline whose trained `mmrn_linker` gives the topic scorer its start."""
        self._bound = None
        super().initialize(get_examples, nlp=nlp)
        if linker is not None:
            start_from_linker(self.model, linker)

    def describe(self, examples: Iterable[Example], nlp: Language | None) -> dict[str, Any]:
        self.cfg["thresholds"] = []
        if self.topics == "joint":  # else the topics come from a component that is yet to run
            self._survey(list(examples))
        return {"vector_width": vector_width(self.vocab)}

    def best_rewards(self, examples: Sequence[Example]) -> list[float | None]:
        """The best answer F1 that any query was found to reach. It needs no training."""
        return [guide and guide.best for guide in self._guides(examples)]

    def _guides(self, examples: Sequence[Example]) -> list[Guide | None]:
        guides: dict[int, Guide | None] = {}
        rows = [row for row, example in enumerate(examples) if _is_question(example.predicted)]
        for start in range(0, len(rows), SEARCHED_AT_ONCE):
            group = rows[start : start + SEARCHED_AT_ONCE]
            links = self.bound.topics.find([examples[row].predicted for row in group]).links
            lessons = self.bound.teacher.lessons([examples[row] for row in group], links)
            guides.update((row, lesson.guide) for row, lesson in zip(group, lessons, strict=True))
        return [guides.get(row) for row in range(len(examples))]

    def _survey(self, examples: list[Example]) -> None:
        """Learn thresholds, and say how many questions no query answers; if most, stop."""
        sample = examples[:: len(examples) // SURVEYED + 1]
        agreed = agree_on_thresholds(guide.gaps for guide in self._guides(sample) if guide)
        ids = self.find_kb().relation_ids
        self.cfg["thresholds"] = [[ids[edge // 2], op.name, bound] for edge, op, bound in agreed]
        rewards = self.best_rewards(sample)
        missed = [example for example, best in zip(sample, rewards, strict=True) if best == 0]
        judged = len(rewards) - rewards.count(None)
        if missed:
            sampled = "sampled " * (len(sample) < len(examples))
            message = (
                f"[{self.name}] No query finds a right answer to {len(missed):,} of {judged:,} "
                f"{sampled}training questions, such as {missed[0].text!r}."
            )
            if 2 * len(missed) > judged:
                raise MmrnError(
                    f"{message} Check that this is the right knowledge base, that the questions "
                    "use its names, and that the answers are its ids, names or values."
                )
            logger.warning(message)

    def make_problem(
        self, examples: Sequence[Example], tokens: Tensor, network: QueryScorer
    ) -> QueryProblem | None:
        rows, tokens = _select_questions([example.predicted for example in examples], tokens)
        if not rows:
            return None
        examples, bound, rng = [examples[row] for row in rows], self.bound, self.make_rng()
        docs = [example.predicted for example in examples]
        found = bound.topics.find(docs)
        links, link_scores = found.links, found.score(network, tokens, self.vocab)
        lessons = bound.teacher.lessons(examples, links)
        shown, lessons = _hide_topics(links, lessons, bound.teacher.decline, rng)
        questions = Questions(docs, links.take(shown), bound.schema)
        return QueryProblem(
            examples,
            lessons,
            BatchScorer(network, questions, tokens, link_scores[shown]),
            self.reward_function,
            limits=self.limits,
            beam=Beam(self.beam_width, TRAINING_QUERIES, TRAINING_MARGIN),
            sampled_links=self.sampled_links,
            rng=rng,
        )

    def loss(self, problem: QueryProblem) -> Tensor:
        return super().loss(problem) + problem.pruning_loss()

    # Prediction

    def analyse(self, docs: Sequence[Doc], tokens: Tensor, network: QueryScorer) -> list[str]:
        too_long = f"The text has more than {MAX_TOKENS} tokens: too many for a question."
        results = [
            declined(too_long if len(d) > MAX_TOKENS else "The text is empty.") for d in docs
        ]
        for rows, queries in self._search(docs, tokens, network):
            reporter = Reporter(self.bound.schema, queries, self.calibrator)
            choices = choose(queries, len(rows), 1 + self.alternatives)
            for row, chosen in zip(rows, choices, strict=True):
                results[row] = reporter.report(docs[row], chosen, self.threshold)
        return results

    def _search(
        self, docs: Sequence[Doc], tokens: Tensor, network: QueryScorer
    ) -> Iterable[tuple[list[int], Queries]]:
        """Groups of questions, as places in `docs`, with their ranked queries."""
        rows, tokens = _select_questions(docs, tokens)
        bound, beam = self.bound, Beam(self.beam_width, 2 * self.beam_width, PREDICTION_MARGIN)
        for start in range(0, len(rows), SEARCHED_AT_ONCE):
            group = rows[start : start + SEARCHED_AT_ONCE]
            found = bound.topics.find([docs[row] for row in group])
            questions = Questions([docs[row] for row in group], found.links, bound.schema)
            own, tokens = tokens[: questions.offsets[-1]], tokens[questions.offsets[-1] :]
            scorer = BatchScorer(network, questions, own, found.score(network, own, self.vocab))
            yield group, QuerySpace(scorer, self.limits).search(beam)

    def set_annotations(self, docs: Iterable[Doc], results: list[str]) -> None:
        for doc, result in zip(docs, results, strict=True):
            extension.store(doc, extension.QUESTION, result)

    def judge(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        labelled = [
            (eg.predicted, labels) for eg in examples if _has_answers(labels := supervision(eg))
        ]
        docs, schema, features, correct = [doc for doc, _ in labelled], self.bound.schema, [], []
        with torch.inference_mode():
            for rows, queries in self._search(docs, self.encode(docs), self.shim.averaged):
                endings = queries.last_moves
                for row, choices in zip(rows, choose(queries, len(rows), 1), strict=True):
                    gold = Gold.of(schema.kb, labelled[row][1].answers or ())
                    for path, described in choices:
                        ending = endings[path : path + 1]
                        reward = answer_rewards(schema.graph, queries.frontier, ending, gold)
                        features.append(described)
                        correct.append(reward[0] > 0.999)
        return np.reshape(features, (-1, 2)), np.array(correct, bool)

    # For evaluation and its report

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Adds `answers_score`, by which training chooses a model."""
        examples = list(examples)
        scores = score_answers(examples, self.answer_keys)
        reward = self.mean_reward(examples, lambda doc: extension.view_doc(doc).answers)
        return scores | {"answers_score": scores["answers_f"] if reward is None else reward}

    def findings(self, cases: Cases) -> dict[str, Findings]:
        return {"answers": answer_findings(cases, self.answer_keys, self._answer_name)}

    def answer_keys(self, answer: str) -> list[Hashable]:
        """What an answer may denote: nodes, and a value however it is spelt."""
        kb = self.find_kb()
        return [*kb.find(answer), normalise(answer)]

    def _answer_name(self, answer: str) -> str:
        kb = self.find_kb()
        node = kb.node(answer)
        return answer if node is None else kb.names[node] or answer


class _Bound:
    def __init__(self, schema: Schema, topics: Topics, limits: Limits) -> None:
        self.schema, self.topics, self.limits = schema, topics, limits

    @cached_property
    def teacher(self) -> Teacher:
        return Teacher(self.schema, self.limits)

    def __reduce__(self) -> tuple[Any, ...]:
        """A spawned worker derives its own."""
        return type(None), ()


def _has_answers(labels: Supervision) -> bool:
    return labels.answers is not None and not labels.partial


def _is_question(doc: Doc) -> bool:
    return len(doc) <= MAX_TOKENS and not all(token.is_space for token in doc)


def _select_questions(docs: Sequence[Doc], tokens: Tensor) -> tuple[list[int], Tensor]:
    """The places of the Docs that can be questions, and just their tokens' vectors."""
    rows = [row for row, doc in enumerate(docs) if _is_question(doc)]
    if len(rows) < len(docs):
        lengths = np.array([len(doc) for doc in docs])
        tokens = tokens[ranges(offsets_of(lengths)[rows], lengths[rows])]
    return rows, tokens


def _hide_topics(
    links: Links, lessons: list[Lesson], decline: Lesson, rng: np.random.Generator
) -> tuple[np.ndarray, list[Lesson]]:
    """Treat a few topics as missing from the knowledge base. Returns the links that remain."""
    mentions = np.array([lesson.guide.mention if lesson.guide else 0 for lesson in lessons])
    mentions *= rng.random(len(lessons)) < HIDDEN_TOPICS
    taught = [decline if hidden else kept for kept, hidden in zip(lessons, mentions, strict=True)]
    return np.flatnonzero(links.tokens & mentions[links.questions] == 0), taught
