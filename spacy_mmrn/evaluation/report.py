"""One self-contained HTML page of an assessment. It has no scripts and loads nothing."""

from collections import defaultdict
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from .assessment import Assessment
from .findings import Findings, Mistake
from .metrics import reliability

MISTAKES_SHOWN = 200  # of each kind

COUNTS = {"topics_count_error"}  # the scores that are no shares
TASKS = {
    "ents": "Entities",
    "links": "Links",
    "answers": "Answers",
    "class": "Classes",
    "topics": "Topics",
    "triples": "Triples",
    "pairs": "Relations of given pairs",
}
_SCORES = {
    "accuracy": "Accuracy",
    "f": "F1",
    "p": "Precision",
    "r": "Recall",
    "overlap_f": "F1, by overlap",
    "entities": "F1 of each text's entities",
    "hits1": "Hits@1",
    "declined": "Declined",
    "deleted": "Words deleted",
    "windowdiff": "WindowDiff",
    "ece": "Calibration error",
    "auroc": "AUROC",
}


def shares(scores: dict[str, Any]) -> dict[str, float]:
    return {k: v for k, v in scores.items() if isinstance(v, float) and k not in COUNTS}


def render_report(assessment: Assessment, title: str) -> str:
    source = files(__package__).joinpath("report.html").read_text("utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    tasks = [
        _describe(prefix, findings, assessment.scores)
        for prefix, findings in assessment.findings.items()
    ]
    others = {
        name: value
        for name, value in shares(assessment.scores).items()
        if name.partition("_")[0] not in assessment.findings
    }
    return environment.from_string(source).render(
        title=title, assessment=assessment, tasks=tasks, others=others, shown=MISTAKES_SHOWN
    )


def _describe(prefix: str, findings: Findings, scores: dict[str, Any]) -> dict[str, Any]:
    kinds: dict[str, list[Mistake]] = defaultdict(list)
    for mistake in sorted(findings.mistakes, key=lambda mistake: -(mistake.confidence or 0)):
        kinds[mistake.kind].append(mistake)
    named = {name: scores.get(f"{prefix}_{key}") for key, name in _SCORES.items()}
    return {
        "name": TASKS[prefix],
        "scores": {name: value for name, value in named.items() if value is not None},
        "labels": scores.get(f"{prefix}_per_type", {}),
        "bins": reliability(findings.confidences, findings.correct),
        "kinds": sorted(kinds.items(), key=lambda kind: -len(kind[1])),
    }
