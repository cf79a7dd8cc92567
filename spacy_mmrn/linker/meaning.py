"""How an entity's name and description fit a text, by the vocabulary's static vectors."""

import re
from collections.abc import Sequence

import numpy as np
import torch
from spacy.attrs import IS_ALPHA, IS_STOP, ORTH
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import xp2torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from ..arrays import Ints, offsets_of
from ..encoders.vectors import look_up_vectors
from ..kb.store import KnowledgeBase
from ..networks import Dropout, take_rows
from .candidates import Candidates
from .scorer import GAIN
from .tensors import Bags, in_chunks

MAX_CHARACTERS = 120  # of a name and description
WINDOW = 12  # tokens on each side of a mention
WIDTH = 16
CENTRE_ROWS = 20_000
_WORD = re.compile(r"\w+")


class Meaning(nn.Module):
    """Compares what an entity's words add to its mention with the words nearby and far off."""

    output_width = 4 * WIDTH + 4
    centre: Tensor

    def __init__(self, vector_width: int) -> None:
        super().__init__()
        self.project = nn.Linear(vector_width, WIDTH, bias=False)
        self.register_buffer("centre", torch.zeros(vector_width))
        self.dropout = Dropout()

    def remember(self, vocab: Vocab) -> None:
        """Note what all words have in common, which says nothing of any."""
        self.centre.copy_(normalize(xp2torch(vocab.vectors.data[:CENTRE_ROWS])).mean(0))

    def forward(
        self, docs: Sequence[Doc], candidates: Candidates, rows: Ints, kb: KnowledgeBase
    ) -> Tensor:
        vocab, bounds = docs[0].vocab, candidates.bounds
        attributes = np.concatenate([doc.to_array([ORTH, IS_STOP, IS_ALPHA]) for doc in docs])
        orths, tokens = np.unique(attributes[:, 0], return_inverse=True)
        numbers = {vocab.strings[orth]: number for number, orth in enumerate(orths.tolist())}
        nodes, node_of = np.unique(candidates.nodes[rows], return_inverse=True)
        profiles = _number_words(kb, nodes, numbers)
        vectors = look_up_vectors(vocab, list(numbers)).cpu()
        lengths = vectors.norm(dim=1, keepdim=True)
        vectors = vectors.div_(lengths + 1e-9).addr_(lengths[:, 0].sign(), self.centre, alpha=-1)
        topical = (attributes[:, 1] == 0) & (attributes[:, 2] == 1)
        content, before = tokens[topical], offsets_of(topical)

        def total(starts: Ints, ends: Ints) -> Tensor:
            return Bags.slices(content, before[starts], before[ends]).pool(vectors, "sum")

        documents = total(bounds[:-1], bounds[1:])

        def compute(chunk: slice) -> Tensor:
            mentions, mention_of = np.unique(candidates.mentions[rows[chunk]], return_inverse=True)
            starts, ends = candidates.spans[mentions].T
            doc = np.searchsorted(bounds, starts, "right") - 1
            own = total(starts, ends)
            first = np.maximum(starts - WINDOW, bounds[doc])
            near = total(first, np.minimum(ends + WINDOW, bounds[doc + 1])) - own
            sums = (
                Bags.slices(tokens, starts, ends).pool(vectors),
                near,
                take_rows(documents, doc) - own,
            )
            entity = normalize(profiles.take(node_of[chunk], MAX_CHARACTERS).pool(vectors))
            return self._compare(
                entity, *(take_rows(normalize(s, eps=0.01), mention_of) for s in sums)
            )

        return in_chunks(compute, len(rows))

    def _compare(self, entity: Tensor, mention: Tensor, near: Tensor, far: Tensor) -> Tensor:
        alike = torch.linalg.vecdot(entity, mention)[:, None]
        added = entity.addcmul(alike, mention, value=-1)
        pairs = ((added, near), (added, far), (mention, far))
        cosines = [GAIN * torch.linalg.vecdot(*pair)[:, None] for pair in pairs]
        added, mention, far = (GAIN * self.project(self.dropout(v)) for v in (added, mention, far))
        return torch.cat([alike, *cosines, added, mention, far, added * far], dim=1)


def _number_words(kb: KnowledgeBase, nodes: Ints, numbers: dict[str, int]) -> Bags:
    """The words of each entity's name and description. New ones join `numbers`."""
    pairs = zip(kb.names.take(nodes), kb.descriptions.take(nodes), strict=True)
    texts = [_WORD.findall(f"{name} {about}", 0, MAX_CHARACTERS) for name, about in pairs]
    words = [numbers.setdefault(word, len(numbers)) for text in texts for word in text]
    return Bags(np.array(words, np.int64), offsets_of(list(map(len, texts))))
