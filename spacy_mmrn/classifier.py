"""The base of the components that give one label to an example, and may select their examples."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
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
from wasabi import msg

from .arrays import Floats, Ints
from .corpus import supervision, write_corpus
from .errors import MmrnError
from .files import warn_once
from .learning import LatticeProblem
from .learning.calibration import fit_temperature
from .learning.selection import Selector
from .pipe import RewardPipe, batches

WARM_EPOCHS = 3  # in more, a small corpus is learned by heart before any of it is dropped


class ClassifierPipe(RewardPipe):
    """Its network has a `SelectionPolicy` named `selector`."""

    def __init__(
        self, vocab: Vocab, model: Model, name: str, *, warm_start: int, select: bool, **rest: Any
    ) -> None:
        super().__init__(vocab, model, name, **rest)
        self.warm_start, self.selector = int(warm_start), Selector() if select else None

    def class_scores(self, docs: Sequence[Doc]) -> list[Floats]:
        """For each Doc that an example gave, a score for each label."""
        raise NotImplementedError

    def label_of(self, example: Example) -> str | None:
        labels = supervision(example)
        return None if labels.pair else labels.label

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        self.cfg["labels"], self.selector = list(labels or ()), self.selector and Selector()
        self.cfg.pop("temperature", None)
        super().initialize(get_examples, nlp=nlp)

    def describe(self, examples: Iterable[Example], nlp: Language | None) -> dict[str, Any]:
        found = set(map(self.label_of, examples))
        self.cfg["labels"] = labels = sorted(filter(None, found | set(self.labels)))
        if len(labels) < 2:
            raise MmrnError(f'[{self.name}] needs two or more values of "label", not {labels}.')
        return {"n_labels": len(labels)}

    def select(
        self, examples: Sequence[Example], scores: Tensor, labels: Ints, network: Any
    ) -> tuple[Ints, LatticeProblem | None]:
        """The rows to train the classifier on, and what the batch teaches the selector."""
        every = np.arange(len(examples))
        if self.selector is None:
            return every, None
        keys = [(supervision(eg).id, hash((eg.text, supervision(eg).pair))) for eg in examples]
        chances = scores.log_softmax(dim=1).numpy(force=True)
        cases = self.selector.observe(list(zip(keys, labels, strict=True)), chances, labels)
        is_early = self.cfg["updates"] <= self.warm_start and not self.selector.batches
        if is_early and fmean(case.visits for case in cases) <= WARM_EPOCHS:
            return every, None
        features, gains = self.selector.assess(cases)
        keeping = network.selector(features)
        for case, score in zip(cases, keeping.tolist(), strict=True):
            case.score = score
        kept = every[keeping.numpy(force=True) > 0]
        return kept, LatticeProblem.takings(keeping, gains, self.make_rng())

    def decisions(self) -> Iterator[dict[str, Any]]:
        """The selector's last decision on each training example, the most doubted first."""
        cases = self.selector.cases.items() if self.selector else ()
        key: Any
        for key, case in sorted(cases, key=lambda item: item[1].score):
            line = {"id": key[0][0], "label": self.labels[case.label], "kept": case.score > 0}
            yield line | {"score": case.score, "likeliest": self.labels[case.scores.argmax()]}

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        scores = super().score(examples, **kwargs)
        if self.selector is None or not self.selector.batches:
            return scores
        share = fmean(case.score > 0 for case in self.selector.cases.values())
        msg.text(f"[{self.name}] The selector keeps {share:.1%} of the training examples.")
        if share in (0, 1):
            warn_once(f"[{self.name}] The selector keeps {share:.0%}, so it selects nothing.")
        return scores | {"selector_kept": share}

    def chances(self, scores: Sequence[Floats]) -> list[list[float]]:
        table = np.reshape(scores, (-1, len(self.labels))) / self.cfg.get("temperature", 1.0)
        return torch.from_numpy(table).softmax(dim=1).tolist()

    def calibrate(self, examples: Sequence[Example]) -> None:
        known = [example for example in examples if self.label_of(example) in self.labels]
        docs = batches((example.predicted for example in known), len(known))
        if scores := [row for batch in docs for row in self.class_scores(batch)]:
            labels = self.label_numbers(map(self.label_of, known))
            self.cfg["temperature"] = fit_temperature(np.array(scores), labels)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        super().to_disk(path)
        if self.selector and self.selector.cases:
            write_corpus(Path(path, "selection.jsonl"), self.decisions())
