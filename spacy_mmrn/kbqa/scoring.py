"""One batch's use of the scorer: a network call for each stage of the search, and one to rank."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..arrays import Ints
from ..kb.steps import Op
from ..learning.groups import log_softmax
from .features import (
    ARGUMENT_SYMBOL,
    MASK,
    MOVE_FEATURES,
    RELATION_SYMBOL,
    SORT,
    STATE,
    describe_moves,
    describe_states,
    make_readings,
    match_types,
)
from .model import QueryScorer, Thoughts, Trail
from .questions import Questions
from .records import Frontier


class _States(NamedTuple):
    """What the ranker reads of each state, beside the scorer's thoughts."""

    readings: np.ndarray
    features: np.ndarray
    # The maximum and the sum, along a state's path, of its moves' features; of the maximum, the
    # last columns say how well each word is explained.
    peaks: np.ndarray
    sums: np.ndarray
    origins: np.ndarray  # each state's first move
    explained: np.ndarray  # by the path's moves, or by the type of the state's nodes


class _Stage(NamedTuple):
    """The states of one depth, and the moves open to them."""

    states: _States
    thoughts: Thoughts
    slots: np.ndarray
    move_features: np.ndarray
    totals: Tensor  # of each move, the log-probability of the path that ends in it


class BatchScorer:
    """Keeps every stage's tensors, so that a path found without regard to gradients has them."""

    def __init__(
        self, network: QueryScorer, questions: Questions, tokens: Tensor, link_scores: Tensor
    ) -> None:
        self.network, self.questions = network, questions
        self.symbols = network.embed_symbols(questions.schema)
        # The log-probabilities of `Questions.first_moves`.
        self.start_totals = log_softmax(
            torch.cat([link_scores, network.no_topic.expand(len(questions))]),
            np.concatenate([questions.links.questions, np.arange(len(questions))]),
        )
        features = np.column_stack([questions.is_value, self._mention_chances()])
        self.tokens = network.embed_tokens(questions.vectors, torch.from_numpy(features), tokens)
        self.stages: list[_Stage] = []

    def _mention_chances(self) -> np.ndarray:
        links, offsets = self.questions.links, self.questions.offsets
        chances = np.exp(self.start_totals.detach().numpy()[: len(links.nodes)])
        firsts, size = offsets[links.questions], offsets[-1] + 1
        opened = np.bincount(firsts + links.starts, chances, size)
        return (opened - np.bincount(firsts + links.ends, chances, size)).cumsum(dtype="f")[:-1]

    def begin(self, frontier: Frontier, starts: Ints, moves: np.ndarray) -> np.ndarray:
        """Score the moves of the states that `starts`, some of the first moves, have led to."""
        self.stages = []
        self.readings = make_readings(frontier.states, self.questions.offsets)
        self.encoded = self.network.read(self.tokens, self.readings)
        readings = frontier.states["reading"].astype(np.int64)
        trail = self.network.first_trail(self.encoded, torch.from_numpy(readings))
        slots = np.zeros((len(starts), 5), np.int64)
        slots[:, SORT] = 2 * frontier.states["op"]
        sums = np.zeros((len(starts), MOVE_FEATURES), np.float32)
        peaks = np.column_stack([sums, self.readings.tokens[readings] == MASK])
        totals = self.start_totals[torch.from_numpy(starts)]
        return self._score(frontier, moves, trail, slots, peaks, sums, starts, totals)

    def extend(self, frontier: Frontier, made: Ints, moves: np.ndarray) -> np.ndarray:
        """The same, for the states that `made`, some of the last stage's moves, have led to."""
        last = self.stages[-1]
        slots, features = last.slots[made], last.move_features[made]
        parents = slots[:, STATE]
        rows = torch.from_numpy(parents.copy())
        trail = Trail._make(column.index_select(0, rows) for column in last.thoughts.trail)
        peaks = np.maximum(last.states.peaks[parents], features)
        sums = last.states.sums[parents] + features[:, :MOVE_FEATURES]
        totals = last.totals.index_select(0, torch.from_numpy(made))
        origins = last.states.origins[parents]
        return self._score(frontier, moves, trail, slots, peaks, sums, origins, totals)

    def _score(
        self,
        frontier: Frontier,
        moves: np.ndarray,
        before: Trail,
        arrivals: np.ndarray,
        peaks: np.ndarray,
        sums: np.ndarray,
        origins: np.ndarray,
        totals: Tensor,
    ) -> np.ndarray:
        questions, schema = self.questions, self.questions.schema
        types, features = describe_states(
            schema.graph, schema.menu, questions.clues.stems, frontier
        )
        readings = frontier.states["reading"].astype(np.int64)
        rows = self.readings.rows[readings]
        typed = match_types(schema.words, questions.similarities, rows, types, features)
        explained = np.maximum(peaks[:, MOVE_FEATURES:], typed)
        symbols = np.concatenate([arrivals[:, RELATION_SYMBOL : ARGUMENT_SYMBOL + 1], types], 1)
        thoughts, roles, weights = self.network.think(
            self.encoded,
            torch.from_numpy(readings),
            before,
            torch.from_numpy(arrivals[:, SORT].copy()),
            self.symbols.look_up(symbols),
            torch.from_numpy(features),
            torch.from_numpy(explained),
        )
        slots, move_features = describe_moves(
            schema.words,
            schema.frequencies,
            questions.similarities,
            self.readings,
            frontier.states,
            moves,
        )
        scores = self.symbols.log_probabilities(roles, weights, slots, move_features)
        totals = scores + totals.index_select(0, torch.from_numpy(slots[:, STATE].copy()))
        states = _States(readings, features, peaks, sums, origins, explained)
        self.stages.append(_Stage(states, thoughts, slots, move_features, totals))
        return scores.detach().numpy()

    def rank(self, states: Ints, moves: Ints, ops: np.ndarray) -> tuple[Tensor, Tensor]:
        """The scores of complete queries, and their steps' share of it.

        `moves` are their last moves and `states` those moves', both counted over all stages.
        """
        stages = self.stages
        rows = torch.from_numpy(states)
        thoughts = (stage.thoughts for stage in stages)
        columns = zip(*((t.trail.path, t.types, t.output) for t in thoughts), strict=True)
        path, types, output = (torch.cat(column).index_select(0, rows) for column in columns)
        readings, features, peaks, sums, origins, explained = (
            np.concatenate(column)[states]
            for column in zip(*(stage.states for stage in stages), strict=True)
        )
        totals = torch.cat([stage.totals for stage in stages])[torch.from_numpy(moves)]
        others = [
            ops == Op.COUNT,
            origins >= len(self.questions.links.nodes),
            np.exp(self.start_totals.detach().numpy()[origins]),
        ]
        features = np.column_stack([features, peaks[:, :MOVE_FEATURES], sums, *others])
        verdicts = self.network.rank(
            self.encoded,
            torch.from_numpy(readings),
            path,
            types,
            output,
            torch.from_numpy(features),
            torch.from_numpy(explained),
        )
        return totals + verdicts, totals
