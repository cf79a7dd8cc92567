"""The linker's network: the scorer, a second pass for coherence, and a head for given mentions."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from spacy.util import registry
from thinc.api import Model
from torch import Tensor, nn

from ..arrays import Ints
from ..networks import Tok2Vec, task_model
from .candidates import Candidates
from .coherence import N_COHERENCE_FEATURES, describe_coherence
from .entities import Entities
from .features import Facts
from .scorer import ENTITY_WIDTH, LinkScorer, X, pick
from .space import LinkSpace

# A candidate that the first pass scores below this is not looked at again.
HOPELESS = -2.0
HEAD_WIDTH = 32


@registry.architectures("spacy_mmrn.LinkScorer.v1")
def build_link_scorer(
    tok2vec: Tok2Vec,
    hidden_width: int = 96,
    context: bool = True,
    types: bool = True,
    coherence: bool = True,
) -> Model:
    """`context` and `types` switch off the paper's BiLSTM states and type embeddings."""
    build = partial(LinkNetwork, hidden_width, context=context, types=types, coherence=coherence)
    model = task_model("mmrn_link_scorer", tok2vec, build)
    model.attrs["memory"] = {}
    return model


class Scored(NamedTuple):
    """A row for each candidate."""

    first: Tensor
    final: Tensor
    hidden: Tensor


def _head(width: int) -> nn.Module:
    last = nn.Linear(HEAD_WIDTH, 1)
    nn.init.zeros_(last.weight)
    return nn.Sequential(nn.Linear(width, HEAD_WIDTH), nn.ReLU(), last, nn.Flatten(0))


class LinkNetwork(nn.Module):
    def __init__(
        self,
        hidden_width: int,
        *,
        context: bool,
        types: bool,
        coherence: bool,
        width: int,
        vector_width: int,
    ) -> None:
        super().__init__()
        self.scorer = LinkScorer(width, vector_width, hidden_width, context=context, types=types)
        size = self.scorer.output_width
        self.coherence = _head(size + N_COHERENCE_FEATURES + ENTITY_WIDTH) if coherence else None
        self.company = nn.Linear(ENTITY_WIDTH, ENTITY_WIDTH)
        self.given = _head(size + 2)

    def forward(
        self, tokens: Tensor, candidates: Candidates, entities: Entities, facts: Facts
    ) -> Scored:
        hidden, embedded = self.scorer.layers(tokens, candidates, entities)
        first = self.scorer.output(hidden)[:, 0]
        scores = first.numpy(force=True)
        rows = np.flatnonzero(scores > HOPELESS)
        if self.coherence is None or not len(rows):
            return Scored(first, first, hidden)
        space = LinkSpace.free(candidates, np.flatnonzero(scores > 0))
        chosen = space.rows[space.links_in(space.lattice(scores[space.rows]).best())[0]]
        features = first.new_tensor(describe_coherence(candidates, rows, chosen, facts))
        company = self.company(_mean_of_others(embedded, candidates, rows, chosen))
        inputs = torch.cat([pick(hidden, rows), features, company * pick(embedded, rows)], dim=1)
        final = first.index_add(
            0, torch.as_tensor(rows, device=first.device), self.coherence(inputs)
        )
        return Scored(first, final, hidden)

    def score_links(self, scored: Scored, space: LinkSpace) -> Tensor:
        """A mention that is given need not be found, and may be longer than the name in it."""
        scores, given = pick(scored.final, space.rows), np.flatnonzero(space.given)
        if not len(given):
            return scores
        coverage = scores.new_tensor(space.coverage[given, None])
        inputs = torch.cat([pick(scored.hidden, space.rows[given]), coverage, coverage.floor()], 1)
        return scores.index_add(0, torch.as_tensor(given, device=scores.device), self.given(inputs))

    def forget(self) -> None:
        self.scorer.forget()


def _mean_of_others(embedded: Tensor, candidates: Candidates, rows: Ints, chosen: Ints) -> Tensor:
    """For each row, the mean embedding of its document's links, less those of the same name."""
    links = nn.functional.pad(pick(embedded, chosen), (0, 1), value=1.0)
    docs = candidates.docs
    both = np.concatenate([chosen, rows])
    names = candidates.keys[candidates.mentions[both]] + docs[both].astype(np.uint64)

    def totals(groups: Ints) -> Tensor:
        groups = np.unique(groups, return_inverse=True)[1]
        indices = torch.as_tensor(groups[: len(chosen)], device=links.device)
        sums = links.new_zeros(groups.max() + 1, links.shape[1]).index_add(0, indices, links)
        return pick(sums, groups[len(chosen) :])

    others = totals(docs[both]) - totals(names)
    return others[:, :-1] / (others[:, -1:] + 1)
