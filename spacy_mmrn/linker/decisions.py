"""From a searched space to each document's mentions, with their ranked candidates."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, ranges, top_per_group
from ..corpus import NIL
from ..kb.store import KnowledgeBase
from ..learning import Calibrator, search_lattice
from .gold import Marked
from .space import LinkSpace

# The evidence for a found link is its margin and its score; for a given mention, its margin and
# a constant, and the same two again where NIL won.
PRIOR_CALIBRATION = (1.5, 0.5, 2.0, 0.0, 2.0, 0.0, 0.0)
MAX_MARGIN = 10.0  # for a mention that has no candidate
OUT_OF_REACH = 3.0  # a link this far below NIL is left out of the search for the best path


class Decision(NamedTuple):
    start: int  # in the Doc's tokens
    end: int
    id: str  # NIL if no candidate won
    given: bool
    confidence: float
    evidence: Floats
    candidates: list[tuple[str, str, float]]  # id, name and score, best first


class Prediction(NamedTuple):
    decisions: list[Decision]
    analyses: list[tuple[float, list[Marked]]]  # the k best with their scores, if k > 1


class Decider(NamedTuple):
    kb: KnowledgeBase
    calibrator: Calibrator
    beam_width: int
    k_best: int

    def __call__(self, space: LinkSpace, scores: Floats, given: Ints) -> list[Prediction]:
        bounds = space.candidates.bounds
        near = np.flatnonzero((scores > -OUT_OF_REACH) | (self.k_best > 1))
        searched = space.take(near)
        lattice = searched.lattice(scores[near])
        paths = search_lattice(lattice, self.beam_width, self.k_best)
        best = paths.top(1) if self.k_best > 1 else paths
        links, linking = searched.links_in(best)
        found = ~searched.given[links]
        links, margins = near[links[found]], lattice.margins(best)[linking][found]
        spans = np.concatenate([np.stack([space.starts[links], space.ends[links]], axis=1), given])
        ranked = self._rank(space, scores, spans)
        evidence = np.zeros((len(spans), len(PRIOR_CALIBRATION) - 1))
        evidence[: len(links), :2] = np.arcsinh(np.stack([margins, scores[links]], axis=1))
        ids = [self.kb.ids[node] for node in space.nodes[links].tolist()]
        ids += map(_choose, ranked[len(links) :], evidence[len(links) :], strict=False)
        confidences = self.calibrator(evidence).round(6).tolist()
        docs = np.searchsorted(bounds, spans[:, 0], "right") - 1
        places = np.column_stack([docs, spans - bounds[docs, None]]).tolist()
        predictions = [Prediction([], []) for _ in bounds[1:]]
        for row in np.argsort(spans[:, 0]).tolist():
            doc, start, end = places[row]
            rest = (row >= len(links), confidences[row], evidence[row], ranked[row])
            predictions[doc].decisions.append(Decision(start, end, ids[row], *rest))
        for path in range(len(paths) if self.k_best > 1 else 0):
            doc = paths.items[path]
            score = paths.scores[path] - paths.scores[np.searchsorted(paths.items, doc)]
            made = searched.take(searched.links_in(paths.take(np.array([path])))[0])
            columns = (made.starts - bounds[doc], made.ends - bounds[doc], made.nodes)
            marked = [Marked(s, e, self.kb.ids[n]) for s, e, n in np.stack(columns, 1).tolist()]
            predictions[doc].analyses.append((float(score), marked))
        return predictions

    def _rank(
        self, space: LinkSpace, scores: Floats, spans: Ints
    ) -> list[list[tuple[str, str, float]]]:
        """The candidates of each span. An entity that matched twice stands once."""
        size = space.candidates.bounds[-1] + 1
        codes, wanted = space.starts * size + space.ends, spans[:, 0] * size + spans[:, 1]
        order = np.argsort(codes, kind="stable")
        firsts, lasts = (np.searchsorted(codes[order], wanted, side) for side in ("left", "right"))
        links = order[ranges(firsts, lasts - firsts)]
        owners = np.repeat(np.arange(len(spans)), lasts - firsts)
        nodes = space.nodes[links]
        kept = top_per_group(owners << 32 | nodes, scores[links], 1)
        kept = kept[np.lexsort((kept, -scores[links[kept]], owners[kept]))]
        distinct, rows = np.unique(nodes[kept], return_inverse=True)
        columns = (self.kb.ids.take(distinct), self.kb.names.take(distinct))
        ids, names = (np.array(column, object)[rows].tolist() for column in columns)
        rounded = scores[links[kept]].astype(float).round(4).tolist()
        listed = list(zip(ids, names, rounded, strict=True))
        cuts = np.searchsorted(owners[kept], np.arange(len(spans) + 1))
        return [listed[start:end] for start, end in pairwise(cuts.tolist())]


def _choose(ranked: list[tuple[str, str, float]], evidence: Floats) -> str:
    """Decide a given mention, for which NIL scores 0, and fill in the evidence."""
    options = [(score, id) for id, _, score in ranked[:2]]
    options += [(0.0, NIL), (-MAX_MARGIN, NIL)]
    (best, id), (second, _), *_ = sorted(options, key=lambda option: -option[0])
    first_column = 4 if id == NIL else 2
    evidence[first_column : first_column + 2] = np.arcsinh(best - second), 1.0
    return id
