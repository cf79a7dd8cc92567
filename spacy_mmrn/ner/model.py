"""The scorer: f(s, a) as an emission for the word's state plus a transition from the last tag."""

import torch
from spacy.util import registry
from thinc.api import Model
from torch import Tensor, nn

from ..networks import Tok2Vec, task_model
from .space import count_tags


@registry.architectures("spacy_mmrn.EntityTagger.v1")
def build_entity_tagger(tok2vec: Tok2Vec) -> Model:
    return task_model("mmrn_entity_tagger", tok2vec, EntityTagger)


class EntityTagger(nn.Module):
    """The paper's action embedding . [word state, previous action], split in its two terms."""

    def __init__(self, *, width: int, n_labels: int) -> None:
        super().__init__()
        n_tags = count_tags(n_labels)
        self.actions = nn.Parameter(torch.zeros(n_tags, width))
        self.biases = nn.Parameter(torch.zeros(n_tags))
        self.transitions = nn.Parameter(torch.zeros(n_tags, n_tags))

    def forward(self, words: Tensor) -> Tensor:
        return nn.functional.linear(words, self.actions, self.biases)

    @torch.no_grad()
    def inherit(self, smaller: EntityTagger) -> None:
        """Take the weights of a tagger with fewer labels."""
        n_tags = len(smaller.biases)
        self.actions[:n_tags] = smaller.actions
        self.transitions[:n_tags, :n_tags] = smaller.transitions
        # A new tag starts as a weaker copy of "outside", so that it changes no prediction.
        self.actions[n_tags:] = smaller.actions[0]
        self.biases[:n_tags], self.biases[n_tags:] = smaller.biases, smaller.biases[0] - 1
        self.transitions[n_tags:, :n_tags] = smaller.transitions[0]
        self.transitions[:, n_tags:] = self.transitions[:, :1]
