"""A classifier whose kept words or phrases are drawn at random: a learned policy's baseline."""

from functools import partial

import torch
from spacy.util import registry
from thinc.api import Model
from torch import Tensor

import benchmarks.cpu_logger  # noqa: F401 (`spacy train` takes one file of code)
from spacy_mmrn.learning import Reward, rewards
from spacy_mmrn.networks import Tok2Vec, task_model
from spacy_mmrn.textcat.model import TextNetwork

NAME = "benchmarks.RandomMarks.v1"


class RandomMarks(TextNetwork):
    def score_marks(self, states: Tensor, hashes: object) -> Tensor:
        return torch.rand(len(states))


# Nothing learns from the reward, so no classifier need be run for it.
rewards.register("nothing", func=lambda batch: Reward())


@registry.architectures(NAME)
def build_random_marks(tok2vec: Tok2Vec, hidden_width: int) -> Model:
    return task_model(NAME, tok2vec, partial(RandomMarks, hidden_width), on_host=True)
