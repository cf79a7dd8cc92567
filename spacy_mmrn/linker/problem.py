"""One training batch: the lattices that the objective searches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from spacy.training import Example
from torch import Tensor

from ..corpus import Supervision, supervision
from ..learning import LatticeProblem, Reward
from ..search import Lattice
from .annotations import Presets
from .gold import on_tokens
from .model import BOUNDARY_TAGS, LinkNetwork
from .rewards import LinkingBatch
from .space import LinkSpace
from .training import TrainingCandidates

# A bare hinge leaves every doubtful link at the same score, just beyond the margin, whatever its
# chance. Noise on the scores rounds the hinge's corner, so that they are ranked.
NOISE = 0.3
FIRST_PASS_WEIGHT, GIVEN_WEIGHT, BOUNDARY_WEIGHT = 0.5, 0.5, 0.3


@dataclass(frozen=True)
class LinkingProblem(LatticeProblem):
    """Linking end to end. `others`, with their weights, are learned beside it."""

    others: Sequence[tuple[float, LatticeProblem]] = ()


@dataclass(frozen=True)
class ProblemMaker:
    network: LinkNetwork
    source: TrainingCandidates
    reward: Callable[[LinkingBatch], Reward]
    rng: np.random.Generator
    beam_width: int
    presumed: float

    def __call__(self, examples: Sequence[Example], tokens: Tensor) -> LinkingProblem:
        docs, labels = [example.predicted for example in examples], list(map(supervision, examples))
        finder, candidates = self.source.finder, self.source(docs, self.rng)
        scored = self.network(docs, tokens, candidates, finder)

        def pose(space: LinkSpace, *passes: Tensor) -> list[LatticeProblem]:
            batch = LinkingBatch(examples, labels, finder.kb, space, self.rng, self.presumed)
            reward = self.reward(batch)
            return [self._pose(space, scores, reward) for scores in passes]

        final, first = pose(LinkSpace.free(candidates), scored.final, scored.first)
        space = LinkSpace.around(candidates, *Presets.gold(examples)[1])
        (given,) = pose(space, self.network.score_links(scored, space))
        boundaries = self._boundaries(examples, labels, tokens, candidates.bounds)
        others = [(FIRST_PASS_WEIGHT, first), (GIVEN_WEIGHT, given), (BOUNDARY_WEIGHT, boundaries)]
        return LinkingProblem(**vars(final), others=others)

    def _pose(self, space: LinkSpace, scores: Tensor, reward: Reward) -> LatticeProblem:
        scores = scores + scores.new_tensor(self.rng.logistic(0, NOISE, len(scores)))
        lattice = space.lattice(scores.numpy(force=True))
        by_action = space.scores_by_action(scores)
        return LatticeProblem(lattice, by_action, None, reward, self.rng, self.beam_width)

    def _boundaries(
        self,
        examples: Sequence[Example],
        labels: Sequence[Supervision],
        tokens: Tensor,
        bounds: np.ndarray,
    ) -> LatticeProblem:
        """Tagging where mentions start and end. Those with no right candidate teach this too."""
        tags, known = np.zeros(len(tokens), np.int64), np.zeros(len(tokens), np.float32)
        for example, label, first in zip(examples, labels, bounds.tolist(), strict=False):
            known[first : first + len(example)] = label.spans is not None and not label.partial
            for start, end, _ in on_tokens(example.predicted, label.spans or ()):
                tags[first + start : first + end] = 1
                tags[first + start] += 1
                tags[first + end - 1] += 2
        reward = Reward(immediate=np.eye(BOUNDARY_TAGS, dtype=np.float32)[tags] * known[:, None])
        scores = self.network.boundaries(tokens)
        lattice = Lattice.chain(bounds, scores.numpy(force=True), np.zeros((BOUNDARY_TAGS,) * 2))
        return LatticeProblem(lattice, scores, None, reward, self.rng)
