"""The `mmrn_relex` component."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model
from torch import Tensor

from ..arrays import Bools, Floats, Ints
from ..corpus import supervision
from ..errors import MmrnError
from ..evaluation.findings import Cases, Findings
from ..evaluation.relations import judge_triples, relation_findings
from ..extension import Triple, store_triples
from ..learning import LatticeProblem
from ..pipe import RewardPipe
from .memory import Fact, Memory, Name
from .model import Scorer, TripleTagger
from .problem import ProblemMaker
from .rewards import Gold, facts_of, lists_every_triple, read_gold
from .space import REACH, Words, plausibility, words_of

HOPELESS = -4.0  # a pick's score, below which prediction doesn't look for tails

# Finding the arguments takes longer than an update, and a corpus is read many times.
_GOLD: WeakKeyDictionary[Doc, tuple[tuple[str, ...], Ints]] = WeakKeyDictionary()


class Found(NamedTuple):
    head: slice  # of tokens
    relation: str
    tail: slice
    score: float


class RelationExtractor(RewardPipe):
    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        recall_bias: float,
        remember: bool,
        warm_start: int,
        **settings: Any,
    ) -> None:
        super().__init__(vocab, model, name, **settings)
        self.recall_bias, self.remember = float(recall_bias), remember
        self.margin_updates = int(warm_start)
        self._memory: tuple[Any, Memory] | None = None

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        def texts() -> Iterator[tuple[Name, set[Fact]]]:
            for example in get_examples():
                if supervision(example).triples is not None:
                    words = words_of(example.predicted)
                    yield words, facts_of(words, self._gold(example))

        self.cfg["labels"] = list(labels or ())
        super().initialize(get_examples, nlp=nlp)
        self.cfg["memory"] = Memory.survey(texts) if self.remember else []

    def describe(self, examples: Iterable[Example], nlp: Language | None) -> dict[str, Any]:
        relations, types = set(self.labels), set()
        for example in examples:
            if (triples := supervision(example).triples) is not None:
                relations |= {triple.relation for triple in triples}
                types |= {entity.label_ for entity in example.reference.ents}
        self.cfg |= {"labels": sorted(relations), "types": sorted(types)}
        if not self.labels:
            raise MmrnError(f'[{self.name}] needs lines with "triples", and found none.')
        return {"n_relations": len(relations), "n_types": len(types)}

    @property
    def memory(self) -> Memory:
        if self._memory is None or self._memory[0] is not self.cfg["memory"]:
            self._memory = self.cfg["memory"], Memory(self.cfg["memory"])
        return self._memory[1]

    def _gold(self, example: Example) -> Ints:
        labels, gold = _GOLD.get(example.reference, ((), None))
        if gold is None or labels != self.labels:
            names = [triple.relation for triple in supervision(example).triples or ()]
            gold = read_gold(example, dict(zip(names, self.label_numbers(names), strict=True)))
            _GOLD[example.reference] = self.labels, gold
        return gold

    def make_problem(
        self, examples: Sequence[Example], tokens: Tensor, network: TripleTagger
    ) -> list[LatticeProblem]:
        words = Words.of([example.predicted for example in examples])
        if not len(words.docs) or all(supervision(eg).triples is None for eg in examples):
            return []
        readings = list(map(self._gold, examples))
        own = list(map(facts_of, words.texts, readings, strict=True))
        scorer = Scorer(network, tokens, words, self.memory.recall(words.texts, REACH, own))
        maker = ProblemMaker(examples, scorer, self.make_rng())
        gold = Gold.join(readings, words.layout.bounds)
        problems = maker.triples(gold, self.reward_function, self.beam_width)
        if network.types is not None:
            problems += maker.entities(self.cfg["types"], network.types(tokens))
        return problems

    def analyse(
        self, docs: Sequence[Doc], tokens: Tensor, network: TripleTagger
    ) -> list[list[Found]]:
        found: list[dict[Any, Found]] = [{} for _ in docs]
        if not len(tokens) or not len((words := Words.of(docs)).docs):
            return [[] for _ in docs]
        scorer = Scorer(network, tokens, words, self.memory.recall(words.texts, REACH))
        picks = words.picks(table := scorer.all_picks(), self.beam_width)
        picks = picks[table[picks[:, 0], picks[:, 1]] > HOPELESS - self.recall_bias]
        triples, scores = scorer.search_tails(picks, above=-self.recall_bias)
        lasts, layout, labels = triples[:, ::2], words.layout, self.labels
        firsts = lasts - scorer.lengths(lasts.ravel()).argmax(dim=1).numpy().reshape(-1, 2)
        owners = words.docs[triples[:, 0]]
        origins = layout.token_bounds[owners, None]
        starts, ends = layout.tokens[firsts] - origins, layout.tokens[lasts] + 1 - origins
        for row in np.argsort(-plausibility(triples, scores)):
            doc, relation = docs[owners[row]], labels[triples[row, 1]]
            head, tail = map(slice, starts[row].tolist(), ends[row].tolist(), strict=True)
            best = Found(head, relation, tail, float(scores[row]))
            found[owners[row]].setdefault((doc[head].text, relation, doc[tail].text), best)
        return [sorted(own.values()) for own in found]

    def set_annotations(self, docs: Sequence[Doc], predictions: Sequence[list[Found]]) -> None:
        sure = iter(self.calibrator(_features(predictions)).tolist())
        for doc, own in zip(docs, predictions, strict=True):
            triples = [Triple(doc[f.head], f.relation, doc[f.tail], next(sure)) for f in own]
            store_triples(doc, self.name, triples)

    def judge(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        """A partial line can't show that any triple is wrong, so only complete ones count."""
        known = [eg for eg in examples if lists_every_triple(eg)]
        predictions, correct = self.predict([eg.predicted for eg in known]), []
        for example, own in zip(known, predictions, strict=True):
            doc, gold = example.predicted, {t[:3] for t in supervision(example).triples or ()}
            correct += [(doc[f.head].text, f.relation, doc[f.tail].text) in gold for f in own]
        return _features(predictions), np.array(correct, bool)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        return super().score(examples, prefix="triples", judge=judge_triples, **kwargs)

    def findings(self, cases: Cases) -> dict[str, Findings]:
        return {"triples": relation_findings(cases, judge_triples)}


def _features(predictions: Sequence[list[Found]]) -> Floats:
    return np.array([found.score for own in predictions for found in own]).reshape(-1, 1)
