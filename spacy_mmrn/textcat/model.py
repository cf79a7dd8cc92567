"""The scorer of marks, and the classifier whose likelihood is their reward."""

from functools import partial

import torch
from spacy.util import registry
from thinc.api import Model
from torch import Tensor, nn

from ..encoders.context import Summary
from ..encoders.layout import Hashes
from ..encoders.spelling import WordTypes
from ..learning.selection import SelectionPolicy
from ..networks import Dropout, Tok2Vec, pool, task_model
from .bayes import NaiveBayes
from .space import Structures

LETTER_FILTERS, LEXICON_ROWS, WORD_DROPOUT = 32, 24_000, 0.1
SALIENCE = 2.0


@registry.architectures("spacy_mmrn.TextClassifier.v1")
def build_text_classifier(tok2vec: Tok2Vec, hidden_width: int = 128) -> Model:
    build = partial(TextNetwork, hidden_width)
    return task_model("mmrn_text_classifier", tok2vec, build, on_host=True)


class TextNetwork(nn.Module):
    """The encoder's vectors have seen every word, so with `distill` only the policy gets them."""

    def __init__(
        self, hidden_width: int, *, width: int, vector_width: int, n_labels: int, structure: str
    ) -> None:
        super().__init__()
        size = hidden_width
        self.policy, self.dropout = nn.Linear(width, 1, bias=False), Dropout()
        self.types = WordTypes(size, LETTER_FILTERS, LEXICON_ROWS, vector_width, WORD_DROPOUT)
        self.context = nn.Linear(width, size, bias=False) if structure != "distill" else None
        self.phrases = Summary(size) if structure == "phrases" else None
        self.text = Summary(size)
        self.classes = nn.Linear(2 * size, n_labels)
        self.selector, self.bayes = SelectionPolicy(), NaiveBayes(n_labels)

    def score_marks(self, states: Tensor, hashes: Hashes) -> Tensor:
        """Few rewards are seen before a small corpus is overfitted, so counts give a start."""
        scores = self.policy(states)[:, 0]
        if self.phrases is not None:
            return scores
        return scores + SALIENCE * torch.from_numpy(self.bayes.salience(hashes))

    def embed(self, words: Tensor, states: Tensor) -> Tensor:
        return words if self.context is None else words + self.context(self.dropout(states))

    def classify(self, rows: Tensor, structures: Structures) -> Tensor:
        """Each structure's log-probability of each class, given a row for each of their words."""
        if self.phrases is not None and (bounds := structures.phrase_bounds) is not None:
            rows = self.phrases(rows, bounds) + pool(rows, bounds, "mean")
        parts = self.text(rows, structures.bounds), pool(rows, structures.bounds, "mean")
        return self.classes(self.dropout(torch.cat(parts, dim=1))).log_softmax(dim=1)
