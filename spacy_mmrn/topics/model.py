"""The scorer: a BiLSTM over the turns' pooled words, and a score for each change of topic."""

from functools import partial

import torch
from spacy.util import registry
from thinc.api import Model
from torch import Tensor, nn

from ..encoders.context import PackedLstm
from ..networks import Dropout, Tok2Vec, pool, task_model
from .evidence import WORD_ROWS
from .space import Turns


@registry.architectures("spacy_mmrn.TopicTagger.v1")
def build_topic_tagger(tok2vec: Tok2Vec, hidden_width: int = 128) -> Model:
    return task_model("mmrn_topic_tagger", tok2vec, partial(TopicTagger, hidden_width))


class TopicTagger(nn.Module):
    word_scores: Tensor  # the reward's word model, kept so that training can go on

    def __init__(self, hidden_width: int, *, width: int, n_topics: int) -> None:
        super().__init__()
        self.turn, self.dropout = nn.Linear(2 * width, hidden_width), Dropout()
        self.lstm = PackedLstm(hidden_width, hidden_width // 2)
        self.output = nn.Linear(2 * hidden_width, n_topics + 1)
        self.changes = nn.Parameter(torch.zeros(2 * n_topics, 2 * n_topics))
        self.register_buffer("word_scores", torch.zeros(WORD_ROWS, n_topics))

    def forward(self, tokens: Tensor, turns: Turns) -> Tensor:
        """(turns, tags): a score for the topic, plus one for opening a segment."""
        words = tokens.index_select(0, torch.as_tensor(turns.layout.tokens, device=tokens.device))
        pooled = [pool(words, turns.word_bounds, mode) for mode in ("max", "mean")]
        own = self.turn(self.dropout(torch.cat(pooled, dim=1)))
        states = self.lstm(own, turns.bounds)
        scores = self.output(self.dropout(torch.cat([own, states], dim=1)))
        topics, opening = scores[:, :-1], scores[:, -1:]
        return torch.stack([topics + opening, topics], dim=2).flatten(1)
