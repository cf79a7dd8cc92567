"""The reward: what an example's labels say of each tag."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, ORTH
from spacy.strings import get_string_id
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..arrays import Floats, Ints
from ..corpus import UNLABELLED, GoldSpan, supervision
from ..encoders.layout import Layout
from ..errors import MmrnError
from ..iob import IOB_BEGIN, IOB_MISSING
from ..learning import Reward, rewards
from ..search import Lattice, Paths
from .guesses import Guesser, is_open
from .space import UNKNOWN, Entities, TagSet, locate_entities, tag_set


@dataclass(frozen=True)
class TaggingBatch:
    """What a reward for `mmrn_ner` is given. Its actions are (word, tag)."""

    examples: Sequence[Example]
    layout: Layout
    labels: Sequence[str]
    rng: np.random.Generator
    lattice: Lattice
    teacher: Callable[[], Lattice]  # the averaged model's
    guesser: Guesser

    @property
    def feedback(self) -> list[Any]:
        return [supervision(example).feedback for example in self.examples]

    def analyses(self, paths: Paths) -> list[list[Span]]:
        """Each path's entities."""
        found = locate_entities(paths, self.layout, self.labels)
        docs = (self.examples[item].predicted for item in paths.items.tolist())
        return [
            [Span(doc, *entity) for entity in own] for doc, own in zip(docs, found, strict=True)
        ]

    def standard_reward(self) -> Reward:
        return reward_tags(self)

    def on_words(self, item: int, spans: Sequence[GoldSpan]) -> Iterator[tuple[Ints, Ints]]:
        """The words and the tags of those spans that the model could predict."""
        for gold in spans:
            span = self.examples[item].predicted.char_span(gold.start, gold.end)
            if span is not None and (label := gold.label or UNLABELLED) in self.labels:
                tokens = self.layout.token_bounds[item] + np.array([span.start, span.end])
                words = np.arange(*np.searchsorted(self.layout.tokens, tokens))
                entity = Entities(*np.array([[0], [len(words) - 1], [self.labels.index(label)]]))
                yield words, entity.tags(len(words))

    @property
    def tags(self) -> TagSet:
        return tag_set(len(self.labels))

    @cached_property
    def gold(self) -> Ints:
        """Each word's annotated tag, or `UNKNOWN`."""
        columns = [_aligned(example).to_array([ENT_IOB, ENT_TYPE]) for example in self.examples]
        marks, types = np.concatenate(columns).T
        # Numbered among the tokens, as an entity may begin on whitespace.
        numbers = np.where(types > 0, np.cumsum(marks == IOB_BEGIN), 0)[self.layout.tokens]
        marks, types = marks[self.layout.tokens], types[self.layout.tokens]
        firsts = np.flatnonzero((numbers > 0) & (np.diff(numbers, prepend=0) != 0))
        lasts = np.flatnonzero((numbers > 0) & (np.diff(numbers, append=0) != 0))
        tags = Entities(firsts, lasts, self._label_numbers(types[firsts])).tags(len(numbers))
        return np.where(marks == IOB_MISSING, UNKNOWN, tags)

    def _label_numbers(self, types: np.ndarray) -> Ints:
        numbers = {get_string_id(label): number for number, label in enumerate(self.labels)}
        try:
            return np.array([numbers[key] for key in types.tolist()], dtype=np.int64)
        except KeyError as error:
            label = self.examples[0].reference.vocab.strings[error.args[0]]
            raise MmrnError(
                f"The training data has the label '{label}', which mmrn_ner was not initialized "
                "with. Call `add_label`, or list it in the component's `initialize.labels`."
            ) from None


def has_same_tokens(example: Example) -> bool:
    return np.array_equal(example.predicted.to_array(ORTH), example.reference.to_array(ORTH))


def _aligned(example: Example) -> Doc:
    """The reference's entities on the predicted tokens. Those that don't fit are unknown."""
    predicted, reference = example.predicted, example.reference
    if has_same_tokens(example):
        return reference
    entities, tags = example.get_aligned_ents_and_ner()
    doc = predicted.copy()
    inside = {token.i for entity in entities for token in entity}
    unknown = [doc[i : i + 1] for i, tag in enumerate(tags) if tag is None and i not in inside]
    doc.set_ents(entities, missing=unknown)
    return doc


@rewards.register("tags")
def reward_tags(batch: TaggingBatch) -> Reward:
    """The paper's reward: a point for each tag that matches the annotation."""
    gold, immediate = batch.gold, np.zeros((len(batch.gold), batch.tags.size), dtype=np.float32)
    unknown = gold == UNKNOWN
    open_words, may_presume = np.zeros((2, len(gold)), bool)
    for item, (start, end) in enumerate(pairwise(batch.layout.bounds.tolist())):
        if unknown[start:end].any():
            open_words[start:end] = unknown[start:end] & is_open(batch.examples[item])
            # Rejections already balance the accepted spans.
            may_presume[start:end] = not supervision(batch.examples[item]).rejected
            _reward_cheap_labels(batch, item, immediate)
    immediate[~unknown] = 0.0
    if (open_words := open_words & ~immediate.any(axis=1)).any():
        known = gold, may_presume, immediate < 0
        guesses = batch.guesser.guess(batch.teacher, batch.tags, *known, batch.rng)
        gold = np.where(open_words, guesses, gold)
    tagged = np.flatnonzero(gold != UNKNOWN)
    immediate[tagged, gold[tagged]] = 1.0
    return Reward(immediate)


def _reward_cheap_labels(batch: TaggingBatch, item: int, immediate: Floats) -> None:
    labels, reference = supervision(batch.examples[item]), batch.examples[item].reference
    # Each reading of a name with two labels earns the same, so the model chooses among them.
    settled = {(entity.start_char, entity.end_char) for entity in reference.ents}
    for words, tags in batch.on_words(item, [s for s in labels.placed if s[:2] not in settled]):
        immediate[words, tags] = 1.0
    # A path lacks an entity if it differs at any one word: the one where that costs it least.
    for words, tags in batch.on_words(item, labels.rejected):
        regrets = batch.lattice.regrets[words]
        regrets[np.arange(len(words)), tags] = np.inf
        weakest = regrets.min(axis=1).argmin()
        immediate[words[weakest], tags[weakest]] = -1.0
