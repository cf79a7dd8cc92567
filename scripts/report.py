"""Print a suite's test scores: on public data, beside the published ones."""

from pathlib import Path

import srsly
from wasabi import table

from .common import SlidesTask, Suite, Task, run

# The score's name in our metrics, its description, the corpus, and the figure in Peng, Chang
# and Yih 2017 (tables 1 to 3).
_PAPER_ROWS: dict[str, tuple[str, str, str, float | None]] = {
    Task.NER: ("ents_f", "entity F1", "CoNLL-2003", 91.39),
    Task.LINKER: ("links_overlap_f", "link F1, overlap", "NEEL 2014", 78.5),
    Task.KBQA: ("answers_f", "average F1", "WebQSP", 68.1),
}
# The figures are those of the slides, where they have the corpus.
_SLIDES_ROWS: dict[str, tuple[str, str, str, float | None]] = {
    SlidesTask.TEXTCAT: ("class_accuracy", "accuracy", "MR", 81.6),
    SlidesTask.TOPICS: ("topics_accuracy", "turn accuracy", "Schema-Guided Dialogue", None),
    SlidesTask.RELEX: ("triples_f", "triple F1", "WebNLG", None),
    SlidesTask.RELCAT: ("pairs_f", "relation F1", "NYT-ARNOR", None),
}
_ROWS = {
    Suite.PAPER: _PAPER_ROWS,
    Suite.SLIDES: _SLIDES_ROWS,
    Suite.STARTER: _PAPER_ROWS | _SLIDES_ROWS,
}
_NOTES = {
    Suite.SLIDES: "The splits are not the slides' own, so the figures are not directly comparable.",
    Suite.STARTER: "These texts are made from patterns and model-labelled: the scores show that "
    "training works, and are no measure of accuracy.",
    Suite.PAPER: "The paper links with statistics from all of Wikipedia and answers from all of "
    "Freebase, so its last two figures are not directly comparable. Its TACL set can't be had.",
}


def main(suite: Suite) -> None:
    rows = []
    for task, (score, measure, corpus, published) in _ROWS[suite].items():
        path = Path("metrics", suite, f"{task}.json")
        ours = f"{100 * srsly.read_json(path)[score]:.1f}" if path.exists() else "not run"
        rows.append(
            (f"mmrn_{task}", measure, ours, f"{published:.1f}" if published else "-", corpus)
        )
    width = 3 if suite is Suite.STARTER else 5
    header = ("component", "test score", "ours", "paper", "corpus")
    print(table([row[:width] for row in rows], header=header[:width], divider=True))
    print(f"{_NOTES[suite]}\nThe errors are shown in {Path('metrics', suite)}/*.html.")


if __name__ == "__main__":
    run(main)
