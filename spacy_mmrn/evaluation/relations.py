"""The scores and the mistakes of extracted triples, and of classified pairs."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from spacy.training import Example

from ..corpus import supervision
from ..corpus.records import PAIRS_KEY
from ..extension import view_doc
from .findings import Cases, Findings, Mistake, excerpt
from .metrics import prf, scores_by_label

Fact = tuple[str, str, str]


class Verdict(NamedTuple):
    gold: set[Fact]
    found: dict[Fact, float]  # with their confidence


Judge = Callable[[Example], Verdict | None]


def judge_triples(example: Example) -> Verdict | None:
    """On exact strings. On a partial line, other predictions are neither right nor wrong."""
    labels = supervision(example)
    if labels.triples is None:
        return None
    gold = {(triple.head, triple.relation, triple.tail) for triple in labels.triples}
    found = _found(example)
    return Verdict(gold, {k: v for k, v in found.items() if k in gold or not labels.partial})


def judge_pair(example: Example, *, is_relation: Callable[[str], bool]) -> Verdict | None:
    labels = supervision(example)
    # spaCy's own reader makes the predicted Doc from the text alone, with no pair to classify.
    if labels.pair is None or labels.label is None or PAIRS_KEY not in example.predicted.spans:
        return None
    head, tail = (example.text[span.start : span.end] for span in labels.pair)
    gold = {(head, labels.label, tail)} if is_relation(labels.label) else set()
    return Verdict(gold, {(head, fact[1], tail): sure for fact, sure in _found(example).items()})


def _found(example: Example) -> dict[Fact, float]:
    triples = sorted(view_doc(example.predicted).triples, key=lambda triple: triple.confidence)
    return {(head.text, relation, tail.text): sure for head, relation, tail, sure in triples}


def score_relations(
    examples: Iterable[Example], *, prefix: str, judge: Judge, **kwargs: Any
) -> dict[str, Any]:
    """Micro-averaged precision, recall and F1, and those of each relation."""
    verdicts = [verdict for verdict in map(judge, examples) if verdict is not None]
    if not verdicts:
        return dict.fromkeys(f"{prefix}_{name}" for name in ("p", "r", "f", "per_type"))
    right = Counter(fact[1] for gold, found in verdicts for fact in gold & found.keys())
    wrong = Counter(fact[1] for gold, found in verdicts for fact in found.keys() - gold)
    missed = Counter(fact[1] for gold, found in verdicts for fact in gold - found.keys())
    totals = prf(right.total(), wrong.total(), missed.total())
    scores = {f"{prefix}_{name}": value for name, value in totals.items()}
    return scores | {f"{prefix}_per_type": scores_by_label(right, wrong, missed)}


def relation_findings(cases: Cases, judge: Judge) -> Findings:
    findings = Findings()
    for record, example in cases:
        gold, found = judge(example) or (set(), {})
        for fact, confidence in found.items():
            findings.note(confidence, fact in gold)
        missed, wrong = sorted(gold - found.keys()), sorted(found.keys() - gold)
        if missed or wrong:
            kind = "Wrong" if missed and wrong else "Missed" if missed else "Spurious"
            expected, given = ([" → ".join(fact) for fact in side] for side in (missed, wrong))
            sure = max((found[fact] for fact in wrong), default=None)
            context = excerpt(record.text, ())
            findings.mistakes.append(Mistake(kind, record.place, context, expected, given, sure))
    return findings
