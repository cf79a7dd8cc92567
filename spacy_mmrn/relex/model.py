"""The scorers of the upper level, of the lower level, and of arguments' lengths."""

from functools import partial

import numpy as np
import torch
from spacy.util import registry
from thinc.api import Model
from torch import Tensor, nn

from ..arrays import Floats, Ints
from ..encoders.products import Dense
from ..networks import Dropout, Tok2Vec, take_rows, task_model
from .memory import N_FEATURES, Recollection
from .space import LONGEST, REACH, Words, keys_of

_DISTANCES = np.arange(-REACH, REACH + 1)
BUCKETS = (np.sign(_DISTANCES) * np.round(2 * np.log2(abs(_DISTANCES) + 1)) + 12).astype(np.int64)
CHUNK = 512  # picks whose tails are scored at once
GAIN = 4.0  # so that the memory's few weights learn as fast as the rest


@registry.architectures("spacy_mmrn.TripleTagger.v1")
def build_triple_tagger(tok2vec: Tok2Vec, hidden_width: int = 96) -> Model:
    build = partial(TripleTagger, hidden_width)
    return task_model("mmrn_triple_tagger", tok2vec, build, on_host=True)


class TripleTagger(nn.Module):
    def __init__(self, hidden_width: int, *, width: int, n_relations: int, n_types: int) -> None:
        super().__init__()
        self.dropout, self.roles = Dropout(), Dense(width, 5 * hidden_width)
        self.upper = Dense(hidden_width, n_relations)
        self.relations = nn.Parameter(torch.randn(n_relations, 2 * hidden_width) * 0.1)
        self.distances = nn.Parameter(torch.randn(BUCKETS.max() + 1, hidden_width) * 0.1)
        self.lower, self.lengths = nn.Linear(hidden_width, 1), nn.Parameter(torch.zeros(LONGEST))
        self.remembered = nn.Parameter(torch.zeros(2, N_FEATURES))
        self.types = nn.Linear(width, n_types + 1) if n_types else None
        self.known_name = nn.Parameter(torch.zeros(1))
        for layer in self.upper, self.lower:
            nn.init.constant_(layer.bias, -1.0)


class Scorer:
    """A network, reading one batch."""

    def __init__(
        self, network: TripleTagger, tokens: Tensor, words: Words, recalled: Recollection
    ) -> None:
        self.network, self.words, self.recalled = network, words, recalled
        roles = network.roles(network.dropout(take_rows(tokens, words.layout.tokens)))
        picking, self.heads, self.tails, self.firsts, self.lasts = roles.chunk(5, dim=1)
        self.table = network.upper(picking.relu())

    def picks(self, rows: Ints) -> Tensor:
        flat = take_rows(self.table.flatten(), rows[:, 0] * self.table.shape[1] + rows[:, 1])
        return flat + self._remembered(rows, 0)

    def all_picks(self) -> np.ndarray:
        table, known = self.table.detach().numpy().copy(), self.recalled.triples[:, :2]
        table[known[:, 0], known[:, 1]] = self.picks(known).detach().numpy()
        return table

    def triples(self, rows: Ints) -> Tensor:
        heads, relations, tails = rows.T
        network, (opens, pick_of) = self.network, _distinct(keys_of(rows[:, :2]))
        shifts, weights = take_rows(network.relations, relations[opens]).chunk(2, dim=1)
        states = take_rows(self.heads, heads[opens])
        own, other = take_rows(states + shifts, pick_of), take_rows(self.tails, tails)
        hidden = (own + other + take_rows(network.distances, BUCKETS[tails - heads + REACH])).relu()
        matches = (hidden + own * other / 4) * take_rows(weights + network.lower.weight, pick_of)
        upper = take_rows(self.picks(rows[opens, :2]), pick_of)
        # A doubtful pick counts against its triples; a sure one says nothing of which tail.
        return (
            matches.sum(dim=1) + network.lower.bias + upper.clamp(max=0) + self._remembered(rows, 1)
        )

    def search_tails(self, picks: Ints, above: float = -np.inf) -> tuple[Ints, Floats]:
        """The triples from `picks` that score `above` a floor, with their scores. No gradients."""
        rows, scores = [np.empty((0, 3), np.int64)], [np.empty(0, np.float32)]
        for start in range(0, len(picks), CHUNK):
            triples = self.words.tails(picks[start : start + CHUNK])
            own = self.triples(triples).numpy()
            rows.append(triples[own > above])
            scores.append(own[own > above])
        return np.concatenate(rows), np.concatenate(scores)

    def lengths(self, lasts: Ints) -> Tensor:
        """(arguments, LONGEST)."""
        firsts = self.words.firsts(lasts)
        openings = take_rows(self.firsts, firsts.clip(0).ravel()).unflatten(0, firsts.shape)
        scores = (openings * take_rows(self.lasts, lasts)[:, None]).sum(dim=2) / 8
        names = self.recalled.names
        is_known = np.isin(lasts[:, None] * 64 + np.arange(1, LONGEST + 1), names @ [64, 1])
        scores = scores + GAIN * (
            self.network.lengths + self.network.known_name * torch.from_numpy(is_known)
        )
        return scores.masked_fill(torch.from_numpy(firsts < 0), -torch.inf)

    def _remembered(self, rows: Ints, level: int) -> Tensor | float:
        """Where several remembered triples fit a row, the most often stated counts."""
        triples, features, _ = self.recalled
        if not len(triples):
            return 0.0
        keys, wanted = keys_of(triples[:, : rows.shape[1]]), keys_of(rows)
        order = np.lexsort((-features[:, 1], keys))
        found = order[keys[order].searchsorted(wanted).clip(max=len(order) - 1)]
        inputs = features[found] * (keys[found] == wanted)[:, None]
        return GAIN * (torch.from_numpy(inputs) @ self.network.remembered[level])


def _distinct(keys: Ints) -> tuple[Ints, Ints]:
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
