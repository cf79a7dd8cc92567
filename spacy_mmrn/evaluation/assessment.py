"""Running a pipeline over a test corpus: its scores, its confidence and its mistakes."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from spacy.language import Language
from spacy.scorer import Scorer

from ..corpus import Record
from ..corpus.fields import with_answer_sets
from ..corpus.needs import Needs, Tally
from .classes import score_classes
from .findings import Findings, span_findings
from .metrics import auroc, calibration_error, score_entities, score_links
from .verdicts import judge_entities, judge_links

# Takes the items, a description and their number.
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]

# The corpus gives both Docs their tokens and sentences, so spaCy's scores for those are empty.
_GIVEN = ("token_", "sents_")


@dataclass(frozen=True)
class Assessment:
    scores: dict[str, Any]
    findings: dict[str, Findings]  # by the prefix of a task's scores
    documents: int
    speed: float  # words a second, tokenising apart


def assess(
    nlp: Language, records: Sequence[Record], progress: Progress = lambda items, *_: items
) -> Assessment:
    """Score any pipeline. Scores for which the corpus has no labels are left out."""
    tally = Tally(Needs("scoring"))
    examples = [
        tally.make_example(nlp, with_answer_sets(record))
        for record in progress(records, "Reading", len(records))
    ]
    tally.warn()
    for example in examples[:1]:
        nlp(example.predicted.copy())  # loads compiled code, which is no part of the speed
    start = time.perf_counter()
    docs = list(progress(nlp.pipe(e.predicted for e in examples), "Predicting", len(examples)))
    speed = sum(map(len, docs)) / (time.perf_counter() - start)
    for example, doc in zip(examples, docs, strict=True):
        example.predicted = doc

    scores = Scorer(nlp).score(examples)
    # spaCy's recogniser and linker are measured as ours are, so that figures can be compared.
    if "ents_f" in scores:
        scores |= score_entities(examples)
    if "nel_micro_f" in scores:
        scores |= score_links(examples)
    if "cats_score" in scores:
        classes = {label for doc in docs for label in doc.cats}
        scores = score_classes(examples, labels=classes) | scores
        if not any(example.reference.cats for example in examples):
            scores = {k: v for k, v in scores.items() if not k.startswith("cats_")}
    scores = {k: v for k, v in scores.items() if v not in (None, {}) and not k.startswith(_GIVEN)}

    cases = list(zip(records, examples, strict=True))
    findings = {}
    if "ents_f" in scores:
        findings["ents"] = span_findings(cases, judge_entities, "label")
    if "links_f" in scores:
        findings["links"] = span_findings(cases, judge_links, "kb_id")
    for _, pipe in nlp.pipeline:
        for prefix, found in pipe.findings(cases).items() if hasattr(pipe, "findings") else ():
            if f"{prefix}_f" in scores or f"{prefix}_entities" in scores:
                findings.setdefault(prefix, Findings()).extend(found)
    for prefix, found in findings.items():
        for name, metric in (("ece", calibration_error), ("auroc", auroc)):
            if (value := metric(found.confidences, found.correct)) is not None:
                scores[f"{prefix}_{name}"] = value
    return Assessment(scores, findings, len(records), speed)
