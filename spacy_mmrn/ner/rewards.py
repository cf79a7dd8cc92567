"""The reward: what an example's labels say of each tag."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, ORTH
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.training import Example

from ..arrays import Bools, Ints, owners_of
from ..encoders.layout import Layout
from ..errors import MmrnError
from ..learning import Reward, rewards
from .space import IOB_BEGIN, IOB_MISSING, OUTSIDE, Entities, TagSet, tag_set

UNKNOWN = -1
PRESUMED_OUTSIDE = 0.15


@dataclass(frozen=True)
class TaggingBatch:
    """What a reward for `mmrn_ner` is given. Its actions are (word, tag)."""

    examples: Sequence[Example]
    layout: Layout
    labels: Sequence[str]
    rng: np.random.Generator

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
    gold = np.where(_presumed_outside(batch), OUTSIDE, batch.gold)
    immediate = np.zeros((len(gold), batch.tags.size), dtype=np.float32)
    known = np.flatnonzero(gold != UNKNOWN)
    immediate[known, gold[known]] = 1.0
    return Reward(immediate)


def _presumed_outside(batch: TaggingBatch) -> Bools:
    """A fresh sample of the unknown words, in texts that mark entities and nothing as outside.

    From those alone, a model would learn that every word is in an entity.
    """
    texts, n_texts = owners_of(batch.layout.bounds), len(batch.examples)
    marks_entities = np.bincount(texts, batch.gold > OUTSIDE, n_texts) > 0
    marks_outside = np.bincount(texts, batch.gold == OUTSIDE, n_texts) > 0
    sampled = batch.rng.random(len(texts)) < PRESUMED_OUTSIDE
    return sampled & (batch.gold == UNKNOWN) & (marks_entities & ~marks_outside)[texts]
