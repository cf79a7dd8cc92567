"""The reward: what an example's labels say of each tag."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, ORTH
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.training import Example

from ..arrays import Ints
from ..encoders.layout import Layout
from ..errors import MmrnError
from ..learning import Reward, rewards
from .space import IOB_BEGIN, IOB_MISSING, Entities, TagSet, tag_set

UNKNOWN = -1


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


def _aligned(example: Example) -> Doc:
    """The reference's entities on the predicted tokens. Those that don't fit are unknown."""
    predicted, reference = example.predicted, example.reference
    if np.array_equal(predicted.to_array(ORTH), reference.to_array(ORTH)):
        return reference
    entities, tags = example.get_aligned_ents_and_ner()
    doc = predicted.copy()
    inside = {token.i for entity in entities for token in entity}
    unknown = [doc[i : i + 1] for i, tag in enumerate(tags) if tag is None and i not in inside]
    doc.set_ents(entities, missing=unknown)
    return doc


@rewards.register("tags")
def reward_tags(batch: TaggingBatch) -> Reward:
    """The paper's reward: one for each tag that matches the annotation."""
    gold = batch.gold
    immediate = np.zeros((len(gold), batch.tags.size), dtype=np.float32)
    known = np.flatnonzero(gold != UNKNOWN)
    immediate[known, gold[known]] = 1.0
    return Reward(immediate)
