"""The search space: a path through a text either passes a token or links a mention."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..arrays import Bools, Floats, Ints
from ..search import Lattice, Paths
from .candidates import Candidates

PASS = -1


@dataclass(frozen=True)
class LinkSpace:
    """The links that may be made. A link to a `given` mention spans all of that mention."""

    candidates: Candidates
    rows: Ints  # (links,) of the candidates
    starts: Ints
    ends: Ints
    given: Bools

    @classmethod
    def free(cls, candidates: Candidates, rows: Ints | None = None) -> LinkSpace:
        rows = np.arange(len(candidates)) if rows is None else rows
        starts, ends = candidates.starts[rows], candidates.ends[rows]
        return cls(candidates, rows, starts, ends, np.zeros(len(rows), bool))

    @classmethod
    def around(cls, candidates: Candidates, mentions: Ints, open_tokens: Bools) -> LinkSpace:
        """Each of `mentions` (start, end) takes a candidate that overlaps it.

        Other candidates stay only if all their tokens are open.
        """
        closed = np.concatenate([[0], np.cumsum(~open_tokens)])
        starts, ends = candidates.starts, candidates.ends
        padded = np.concatenate([[[0, 0]], mentions])
        holders = padded[np.searchsorted(mentions[:, 0], ends)]
        given = starts < holders[:, 1]
        rows = np.flatnonzero(given | (closed[starts] == closed[ends]))
        spans = np.where(given, holders.T, [starts, ends])[:, rows]
        return cls(candidates, rows, spans[0], spans[1], given[rows])

    @property
    def nodes(self) -> Ints:
        return self.candidates.nodes[self.rows]

    @property
    def misfit(self) -> Floats:
        """(links, 2): the share of a link that its name leaves out, and of the name outside it."""
        starts, ends = self.candidates.starts[self.rows], self.candidates.ends[self.rows]
        shared = np.minimum(ends, self.ends) - np.maximum(starts, self.starts)
        return 1 - shared[:, None] / np.stack([self.ends - self.starts, ends - starts], axis=1)

    def take(self, links: Ints) -> LinkSpace:
        columns: Any = (self.rows, self.starts, self.ends, self.given)
        return LinkSpace(self.candidates, *(column[links] for column in columns))

    @cached_property
    def _arcs(self) -> tuple[Ints, Ints, Ints]:
        tokens = np.arange(self.candidates.bounds[-1])
        starts = np.concatenate([tokens, self.starts])
        order = np.argsort(starts, kind="stable")
        links = np.maximum(order - len(tokens), PASS)
        return starts[order], np.concatenate([tokens + 1, self.ends])[order], links

    @property
    def links(self) -> Ints:
        """For each action of the lattice, its link or PASS."""
        return self._arcs[2]

    def by_action(self, values: Floats) -> Floats:
        """Lay out a value for each link as the lattice's actions. To pass is worth 0."""
        return np.append(values, np.float32(0))[self.links, None]

    def scores_by_action(self, scores: Tensor) -> Tensor:
        actions = torch.as_tensor(self.links + 1, device=scores.device)
        return torch.nn.functional.pad(scores, (1, 0)).index_select(0, actions)

    def lattice(self, scores: Floats) -> Lattice:
        starts, ends, _ = self._arcs
        return Lattice(
            self.candidates.bounds, starts, ends, self.by_action(scores), np.zeros((1, 1))
        )

    def links_in(self, paths: Paths) -> tuple[Ints, Bools]:
        """The links that paths make, and which of their actions those are."""
        links = self.links[paths.actions]
        return links[links != PASS], links != PASS
