"""The scores and the mistakes of a classifier of texts."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example

from ..corpus import supervision
from .findings import Cases, Findings, Mistake, excerpt
from .metrics import scores_by_label


def best_class(doc: Doc, labels: Collection[str]) -> str | None:
    """Among one component's `labels`, as others may write to `doc.cats` too."""
    return max(
        (label for label in labels if label in doc.cats), key=doc.cats.__getitem__, default=None
    )


def score_labels(prefix: str, pairs: Sequence[tuple[str, str | None]]) -> dict[str, Any]:
    """From (gold, predicted) pairs: accuracy, scores by label, and the mean of their F1."""
    if not pairs:
        return dict.fromkeys(f"{prefix}_{name}" for name in ("accuracy", "f", "per_type"))
    right = Counter(gold for gold, found in pairs if gold == found)
    wrong = Counter(found for gold, found in pairs if found and gold != found)
    per_type = scores_by_label(right, wrong, Counter(gold for gold, _ in pairs) - right)
    return {
        f"{prefix}_accuracy": right.total() / len(pairs),
        f"{prefix}_f": fmean(scores["f"] for scores in per_type.values()),
        f"{prefix}_per_type": per_type,
    }


def score_classes(
    examples: Iterable[Example], *, labels: Collection[str], spans_key: str = "", **kwargs: Any
) -> dict[str, Any]:
    """`class_accuracy`, `class_f`, `class_per_type`, and the share of tokens `class_deleted`."""
    known = [(gold, eg.predicted) for eg in examples if (gold := supervision(eg).label)]
    scores = score_labels("class", [(gold, best_class(doc, labels)) for gold, doc in known])
    marked = [doc for _, doc in known if spans_key in doc.spans]
    words = sum(not token.is_space for doc in marked for token in doc)
    kept = sum(not t.is_space for doc in marked for span in doc.spans[spans_key] for t in span)
    return scores | {"class_deleted": 1 - kept / words if words else None}


def class_findings(cases: Cases, labels: Collection[str], spans_key: str) -> Findings:
    findings = Findings()
    for record, example in cases:
        doc, gold = example.predicted, record.supervision.label
        if gold is None or (found := best_class(doc, labels)) is None:
            continue
        findings.note(doc.cats[found], found == gold)
        if found != gold:
            marks = [(span.start_char, span.end_char) for span in doc.spans.get(spans_key, ())]
            context, kind = excerpt(record.text, marks), f"{gold}, taken for another class"
            findings.mistakes.append(
                Mistake(kind, record.place, context, [gold], [found], doc.cats[found])
            )
    return findings
