"""The linker's network: the scorer, a second pass for coherence, and a head for given mentions."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from torch import Tensor, nn

from ..arrays import Floats, Ints
from ..networks import Dropout, Tok2Vec, take_rows, task_model
from .candidates import CandidateFinder, Candidates
from .coherence import N_COHERENCE_FEATURES, describe_coherence
from .meaning import Meaning
from .scorer import ENTITY_WIDTH, Layers, LinkScorer
from .space import LinkSpace
from .tensors import add_at

# A candidate that the first pass scores below this is not looked at again.
HOPELESS = -2.0
HEAD_WIDTH = 32
MISFIT_COST = 2.0  # until training shows otherwise, a given mention prefers a name that fits it
BOUNDARY_TAGS = 5  # outside a mention; inside; its first token; its last; both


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
    model = task_model("mmrn_link_scorer", tok2vec, build, on_host=True)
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
    """`boundaries` is used only in training, where it teaches the encoder what a mention is."""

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
        self.company = nn.Linear(ENTITY_WIDTH, ENTITY_WIDTH) if coherence else None
        self.meaning = Meaning(vector_width) if vector_width else None
        size = self.scorer.output_width
        extra = (N_COHERENCE_FEATURES + ENTITY_WIDTH) * coherence
        self.review = _head(size + extra + (Meaning.output_width if vector_width else 0))
        self.given = _head(size + 4)
        self.boundaries = nn.Sequential(Dropout(), nn.Linear(width, BOUNDARY_TAGS))

    def forward(
        self, docs: Sequence[Doc], tokens: Tensor, candidates: Candidates, finder: CandidateFinder
    ) -> Scored:
        layers = self.scorer.layers(tokens, candidates, finder.entities(docs[0].vocab))
        first = self.scorer.output(layers.hidden)[:, 0]
        scores = first.numpy(force=True)
        rows = np.flatnonzero(scores > HOPELESS)
        if not len(rows):
            return Scored(first, first, layers.hidden)
        inputs = [take_rows(layers.hidden, rows)]
        if self.company is not None:
            chosen = _best_links(candidates, scores)
            inputs.append(
                first.new_tensor(describe_coherence(candidates, rows, chosen, finder.facts))
            )
            company = self.company(_mean_of_others(layers, candidates, rows, chosen))
            inputs.append(company * take_rows(layers.entities, layers.entity_rows[rows]))
        if self.meaning is not None:
            inputs.append(self.meaning(docs, candidates, rows, finder.kb))
        return Scored(first, add_at(first, rows, self.review(torch.cat(inputs, 1))), layers.hidden)

    def score_links(self, scored: Scored, space: LinkSpace) -> Tensor:
        """A mention that is given need not be found, and may not be just the name."""
        scores, given = take_rows(scored.final, space.rows), np.flatnonzero(space.given)
        if not len(given):
            return scores
        misfit = scores.new_tensor(space.misfit[given])
        inputs = torch.cat(
            [take_rows(scored.hidden, space.rows[given]), misfit, misfit.ceil()], dim=1
        )
        return add_at(scores, given, self.given(inputs) - MISFIT_COST * misfit.sum(dim=1))


def _best_links(candidates: Candidates, scores: Floats) -> Ints:
    space = LinkSpace.free(candidates, np.flatnonzero(scores > 0))
    return space.rows[space.links_in(space.lattice(scores[space.rows]).best())[0]]


def _mean_of_others(layers: Layers, candidates: Candidates, rows: Ints, chosen: Ints) -> Tensor:
    """For each row, the mean embedding of its document's links, less those of the same name."""
    links = nn.functional.pad(
        take_rows(layers.entities, layers.entity_rows[chosen]), (0, 1), value=1.0
    )
    both = np.concatenate([chosen, rows])
    docs = candidates.docs[both]

    def totals(groups: np.ndarray) -> Tensor:
        groups = np.unique(groups, return_inverse=True)[1]
        sums = add_at(
            links.new_zeros(int(groups.max()) + 1, links.shape[1]), groups[: len(chosen)], links
        )
        return take_rows(sums, groups[len(chosen) :])

    others = totals(docs) - totals(
        candidates.keys[candidates.mentions[both]] + docs.astype(np.uint64)
    )
    return others[:, :-1] / (others[:, -1:] + 1)
