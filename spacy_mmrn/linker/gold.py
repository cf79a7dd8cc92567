"""An example's marked mentions, on the tokens that the linker sees."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc

from ..corpus import GoldSpan


class Marked(NamedTuple):
    start: int  # in tokens
    end: int
    kb_id: str | None


def on_tokens(doc: Doc, spans: Iterable[GoldSpan]) -> list[Marked]:
    """Widen spans to whole tokens, as "Reuters" to "@Reuters", and put them in order.

    Of those that then overlap, the longest is kept, and then the earliest.
    """
    spans = list(spans)
    if not spans or not len(doc):
        return []
    firsts, lengths = doc.to_array([IDX, LENGTH]).astype(np.int64).T
    starts = np.searchsorted(firsts + lengths, [span.start for span in spans], "right")
    ends = np.searchsorted(firsts, [span.end for span in spans])
    taken, kept = np.zeros(len(doc), bool), []
    for row in np.lexsort((starts, starts - ends)).tolist():
        start, end = int(starts[row]), int(ends[row])
        if start < end and not taken[start:end].any():
            taken[start:end] = True
            kept.append(Marked(start, end, spans[row].kb_id))
    return sorted(kept, key=lambda marked: marked.start)
