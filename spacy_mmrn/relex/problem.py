"""One training batch: the choices that the objective searches, level by level."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from spacy.attrs import ENT_IOB
from spacy.training import Example
from torch import Tensor

from ..arrays import Floats, Ints
from ..iob import IOB_OUTSIDE
from ..learning import LatticeProblem
from .model import Scorer
from .rewards import ExtractingBatch, Gold, lists_every_triple
from .space import LONGEST, plausibility

RIVALS = 1  # the wrong triples that an update learns from, for each word
# The upper level need only keep a gold pick in the beam, so a wrong one costs it less.
WRONG_PICK = 0.5


@dataclass(frozen=True)
class ProblemMaker:
    examples: Sequence[Example]
    scorer: Scorer
    rng: np.random.Generator

    def triples(
        self, gold: Gold, reward: Callable[[ExtractingBatch], Floats], beam_width: int
    ) -> list[LatticeProblem]:
        """Taking or leaving each pick and each triple, and the lengths of the gold arguments."""
        scorer, problems = self.scorer, []
        meant, picks, triples = self._search(gold, beam_width)
        is_complete = np.array(list(map(lists_every_triple, self.examples)))
        for rows, score, cost in (picks, scorer.picks, WRONG_PICK), (triples, scorer.triples, 1):
            known, docs = gold.triples[:, : rows.shape[1]], scorer.words.docs[rows[:, 0]]
            gains = reward(ExtractingBatch(rows, known[meant], known, is_complete[docs]))
            rows, gains = rows[gains != 0], np.where(gains < 0, cost * gains, gains)[gains != 0]
            if len(rows):
                problems.append(LatticeProblem.takings(score(rows), gains, self.rng))
        if len(meant):
            lasts = gold.triples[meant][:, ::2]
            problems.append(self._lengths(lasts.ravel(), gold.lengths[meant].ravel()))
        return problems

    def entities(self, types: Sequence[str], scores: Tensor) -> list[LatticeProblem]:
        """Where lines have entities too, their types and lengths teach what arguments look like."""
        layout, columns = self.scorer.words.layout, {label: n for n, label in enumerate(types, 1)}
        gains, ends = np.zeros(scores.shape), []
        for example, at in zip(self.examples, layout.token_bounds.tolist(), strict=False):
            if len(example.reference) != len(example.predicted):
                continue
            gains[at : at + len(example), 0] = example.reference.to_array(ENT_IOB) == IOB_OUTSIDE
            for entity in (each for each in example.reference.ents if each.label_ in columns):
                gains[at + entity.start : at + entity.end, columns[entity.label_]] = 1
                ends.append((at + entity.start, at + entity.end))
        if not ends:
            return []
        firsts, afters = layout.tokens.searchsorted(ends).T
        known = gains.any(axis=1)
        return [
            LatticeProblem.choices(scores[torch.from_numpy(known)], gains[known], self.rng),
            self._lengths(afters - 1, (afters - firsts).clip(1, LONGEST)),
        ]

    @torch.no_grad()
    def _search(self, gold: Gold, beam_width: int) -> tuple[Ints, Ints, Ints]:
        """The rows of `gold` that are meant; then their picks and triples, with the best rivals."""
        scorer, words = self.scorer, self.scorer.words
        meant = gold.meant(plausibility(gold.triples, scorer.triples(gold.triples).numpy()))
        picks = words.picks(scorer.all_picks(), beam_width)
        picks = np.unique(np.concatenate([picks, gold.triples[meant, :2]]), axis=0)
        rivals, scores = scorer.search_tails(picks)
        rivals = rivals[np.argsort(-scores)[: RIVALS * len(words.docs)]]
        return meant, picks, np.unique(np.concatenate([rivals, gold.triples[meant]]), axis=0)

    def _lengths(self, lasts: Ints, lengths: Ints) -> LatticeProblem:
        gains = np.eye(LONGEST)[lengths - 1]
        return LatticeProblem.choices(self.scorer.lengths(lasts), gains, self.rng)
