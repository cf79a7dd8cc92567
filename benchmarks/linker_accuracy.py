"""Test scores of mmrn_linker, with configs/linker.cfg unchanged and en_core_web_lg's vectors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np
import spacy
import srsly
from spacy.training import Example

from spacy_mmrn.arrays import top_per_group
from spacy_mmrn.corpus import supervision
from spacy_mmrn.evaluation.metrics import calibration_error
from spacy_mmrn.evaluation.verdicts import judge_links

from .common import learning_curve, make_parser, print_table, read_examples, train, use_one_thread

# The corpus, its knowledge base, and any override.
SETS: dict[str, tuple[str, str, dict[str, str]]] = {
    "neel": ("linking/neel2014", "linking/neel2014/kb", {}),
    "aida-strict": ("linking/aida", "linking/aida/kb_strict", {}),
    "aida": ("linking/aida", "linking/aida/kb", {}),
    "webqsp": ("kbqa/webqsp/linking", "kbqa/webqsp/kb", {}),
    "webqsp-no-degrees": (
        *("kbqa/webqsp/linking", "kbqa/webqsp/kb"),
        {"components.mmrn_linker.degrees": "false"},
    ),
}
COLUMNS = {
    "links_overlap_p": "overlap P",
    "links_overlap_r": "overlap R",
    "links_overlap_f": "overlap F1",
    "links_f": "exact F1",
    "links_accuracy": "gold mentions",
    "links_candidate_recall": "candidate recall",
    "top_link": "top link",
    "calibration": "ECE",
}


def train_linker(
    data: Path, name: str, runs: Path, seed: int = 0, without: str | None = None
) -> Path:
    """`without` names an input of the scorer to switch off."""
    corpus, kb, settings = SETS[name]
    overrides: dict[str, Any] = {
        **{f"paths.{split}": data / corpus / f"{split}.jsonl.xz" for split in ("train", "dev")},
        **{"paths.kb": data / kb, "paths.vectors": "en_core_web_lg", "system.seed": seed},
        **settings,
    }
    if without:
        overrides[f"components.mmrn_linker.model.{without}"] = "false"
    return train(
        "linker", runs / "-".join(filter(None, ("linker", name, without, str(seed)))), overrides
    )


def top_link_accuracy(nlp: spacy.Language, examples: Sequence[Example]) -> float | None:
    """Where each text has one link: how often the best candidate of the whole text is it."""
    gold = [supervision(example).links or () for example in examples]
    if any(len(links) != 1 for links in gold):
        return None
    linker: Any = nlp.get_pipe("mmrn_linker")
    candidates, scores = linker.score_candidates([example.predicted for example in examples])
    best = top_per_group(candidates.docs, scores, 1)
    ids = linker.find_kb().ids.take(candidates.nodes[best])
    return sum(
        gold[d][0].kb_id == id for d, id in zip(candidates.docs[best], ids, strict=True)
    ) / len(gold)


def score_test(data: Path, name: str, model: Path) -> dict[str, Any]:
    saved = model.parent / "test.json"
    if not saved.exists():
        nlp = spacy.load(model)
        examples = read_examples(nlp, data / SETS[name][0] / "test.jsonl.xz")
        docs = nlp.pipe(example.predicted.copy() for example in examples)
        judged = [Example(doc, eg.reference) for doc, eg in zip(docs, examples, strict=True)]
        scores = nlp.get_pipe("mmrn_linker").score(judged)
        links = [
            (span._.mmrn.confidence, right)
            for verdicts in filter(None, map(judge_links, judged))
            for spans, right in ((verdicts.right, True), (verdicts.wrong, False))
            for span in spans
        ]
        scores["calibration"] = calibration_error(*np.array(links).T)
        scores["top_link"] = top_link_accuracy(nlp, examples)
        srsly.write_json(saved, scores | {"cpu_seconds": learning_curve(model)[-1]["cpu_seconds"]})
    return srsly.read_json(saved)


def print_scores(results: Mapping[str, Sequence[dict[str, Any]]]) -> None:
    """The mean over seeds, and the standard deviation."""

    def cell(values: list[Any]) -> str:
        if None in values:
            return ""
        spread = f" ± {100 * stdev(values):.1f}" if len(values) > 1 else ""
        return f"{100 * fmean(values):.1f}{spread}"

    rows = [
        [
            *(name, len(runs)),
            *(cell([run[key] for run in runs]) for key in COLUMNS),
            round(fmean(run["cpu_seconds"] for run in runs)),
        ]
        for name, runs in results.items()
    ]
    print_table(["", "seeds", *COLUMNS.values(), "CPU s to train"], rows)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    use_one_thread()
    print_scores(
        {
            name: [
                score_test(args.data, name, train_linker(args.data, name, args.runs, seed))
                for seed in range(args.seeds)
            ]
            for name in args.sets
        }
    )


if __name__ == "__main__":
    main()
