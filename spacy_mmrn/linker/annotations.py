"""Reading the entities that are on a Doc already, and writing links to it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB
from spacy.tokens import Doc, Span
from spacy.training import Example

from .. import extension
from ..arrays import Bools, Ints, offsets_of
from ..corpus import NIL, UNLABELLED, supervision
from ..iob import IOB_BEGIN, blocked_tokens
from .decisions import Prediction
from .gold import Marked, on_tokens


class Presets(NamedTuple):
    """The mentions to be linked (start, end), and the tokens where others may be found."""

    mentions: Ints
    open_tokens: Bools

    @classmethod
    def on(cls, docs: Sequence[Doc], detect: bool) -> Presets:
        return cls._of(docs, list(map(_marked, docs)), detect)

    @classmethod
    def gold(cls, examples: Sequence[Example]) -> tuple[list[str | None], Presets]:
        """The examples' marked mentions: their ids, and their spans as if given."""
        docs = [example.predicted for example in examples]
        marked = [on_tokens(eg.predicted, supervision(eg).links or ()) for eg in examples]
        bare = [[span._replace(kb_id=None) for span in spans] for spans in marked]
        return [span.kb_id for spans in marked for span in spans], cls._of(docs, bare, False)

    @classmethod
    def _of(cls, docs: Sequence[Doc], marked: Sequence[Sequence[Marked]], detect: bool) -> Presets:
        bounds = offsets_of([len(doc) for doc in docs]).tolist()
        open_tokens, mentions = np.full(bounds[-1], detect), []
        for first, spans in zip(bounds, marked, strict=False):
            for start, end, id in spans:
                open_tokens[first + start : first + end] = False
                if id is None:
                    mentions.append((first + start, first + end))
        return cls(np.array(mentions, np.int64).reshape(-1, 2), open_tokens)


def _marked(doc: Doc) -> list[Marked]:
    """The entities on a Doc. One that has an id, or a blocked token, stays as it is."""
    if not doc.has_annotation(ENT_IOB):
        return []
    blocked = [Marked(index, index + 1, NIL) for index in blocked_tokens(doc)]
    return [Marked(ent.start, ent.end, ent.kb_id_ or None) for ent in doc.ents] + blocked


def annotate(doc: Doc, prediction: Prediction, threshold: float) -> None:
    """A link under the threshold is NIL. A NIL mention is an entity only if it was given."""
    tags = doc.to_array(ENT_IOB)
    preset = {entity.start: entity for entity in doc.ents} if IOB_BEGIN in tags else {}

    def link(start: int, end: int, id: Any) -> Span:
        if start in preset:
            return Span(doc, start, end, preset[start].label, kb_id=id, span_id=preset[start].id)
        return Span(doc, start, end, UNLABELLED, kb_id=id)

    spans = []
    for start, end, id, given, confidence, _, candidates in prediction.decisions:
        if confidence < threshold and id != NIL:
            id, confidence = NIL, round(1 - confidence, 6)
        span = link(start, end, id)
        record = {"confidence": confidence, "candidates": candidates}
        extension.store(doc, extension.MENTION, record, span.start_char, span.end_char)
        if given or id != NIL:
            spans.append(span)
    doc.set_ents(spans, default="unmodified" if tags.any() else "outside")
    if prediction.analyses:
        readings = (
            (score, (preset | {marked.start: link(*marked) for marked in links}).values())
            for score, links in prediction.analyses
        )
        extension.store_analyses(doc, readings)
