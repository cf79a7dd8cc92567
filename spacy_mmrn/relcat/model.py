"""The scorer: a BiLSTM over the words round a pair, each marked with its place in it."""

from functools import partial

import numpy as np
import torch
from spacy.util import registry
from thinc.api import Model
from torch import Tensor, nn

from ..arrays import Ints, offsets_of, owners_of, ranges
from ..encoders.context import Summary
from ..learning.selection import SelectionPolicy
from ..networks import Dropout, Tok2Vec, pool, task_model

BESIDE = 4  # tokens read on each side of a pair
BEFORE, BETWEEN, AFTER, HEAD, TAIL = range(5)


@registry.architectures("spacy_mmrn.PairClassifier.v1")
def build_pair_classifier(tok2vec: Tok2Vec, hidden_width: int = 128) -> Model:
    build = partial(PairNetwork, hidden_width)
    return task_model("mmrn_pair_classifier", tok2vec, build, on_host=True)


class PairNetwork(nn.Module):
    def __init__(self, hidden_width: int, *, width: int, n_labels: int) -> None:
        super().__init__()
        self.words, self.dropout = nn.Linear(width, hidden_width), Dropout()
        self.places = nn.Parameter(torch.randn(10, hidden_width) * 0.3)
        self.summary = Summary(hidden_width)
        self.classes = nn.Linear(hidden_width + 2 * width, n_labels)
        self.selector = SelectionPolicy()

    def forward(self, tokens: Tensor, pairs: Ints) -> Tensor:
        """`pairs` has the start and end of each one's head, tail and Doc, among the tokens."""
        head, tail, doc = pairs[:, :2].T, pairs[:, 2:4].T, pairs[:, 4:].T
        first, last = np.minimum(head[0], tail[0]), np.maximum(head[1], tail[1])
        starts, ends = np.maximum(first - BESIDE, doc[0]), np.minimum(last + BESIDE, doc[1])
        bounds, words = offsets_of(ends - starts), ranges(starts, ends - starts)
        own = owners_of(bounds)
        places = np.where(words < first[own], BEFORE, np.where(words < last[own], BETWEEN, AFTER))
        for place, (start, end) in (HEAD, head), (TAIL, tail):
            places[(start[own] <= words) & (words < end[own])] = place
        places += 5 * (tail[0] < head[0])[own]
        rows = self.words(self.dropout(tokens)).index_select(0, torch.from_numpy(words))
        parts = [self.summary(rows + self.places.index_select(0, torch.from_numpy(places)), bounds)]
        for start, end in head, tail:
            inside = tokens.index_select(0, torch.from_numpy(ranges(start, end - start)))
            parts.append(pool(inside, offsets_of(end - start), "mean"))
        return self.classes(self.dropout(torch.cat(parts, dim=1)))
