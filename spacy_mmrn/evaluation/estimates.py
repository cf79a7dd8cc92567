"""Scores by which training chooses a model when the dev set has only cheap labels.

On complete labels they are the plain F1. On partial ones, F1 ignores predictions about unmarked
words, so it would choose the model that predicts the most.
"""

from collections import Counter
from collections.abc import Iterable

from spacy.training import Example

from ..corpus import supervision
from ..corpus.examples import has_verdicts
from ..corpus.names import marked_share
from .metrics import prf
from .verdicts import judge_entities


def estimate_entity_f(examples: Iterable[Example]) -> float | None:
    """Unmarked predictions are wrong once they outnumber those that the marked ones imply."""
    examples = list(examples)
    counts: Counter[str] = Counter()
    marked: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    for example in examples:
        if (verdicts := judge_entities(example)) is None:
            continue
        counts.update({kind: len(spans) for kind, spans in verdicts._asdict().items()})
        if supervision(example).partial:
            entities = example.predicted.ents
            marked.update(span.text for span in verdicts.right)
            seen.update(span.text for span in entities)
            counts["judged wrong"] += len(verdicts.wrong)
    if not counts:
        return None
    wrong = float(counts["wrong"])
    if (share := marked_share(marked, seen)) is not None and not has_verdicts(examples):
        wrong += max(share * seen.total() - marked.total() - counts["judged wrong"], 0)
    return prf(counts["right"], wrong, counts["missed"])["f"]
