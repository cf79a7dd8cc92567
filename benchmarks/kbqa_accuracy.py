"""Test scores of mmrn_kbqa on each corpus: configs/kbqa.cfg, answers alone, no topic given."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import spacy
import srsly
from thinc.api import Config

from spacy_mmrn.corpus import NIL, read_corpus
from spacy_mmrn.evaluation.assessment import assess
from spacy_mmrn.evaluation.verdicts import f_score
from spacy_mmrn.kb.build import build_kb

from .common import (
    VECTORS,
    learning_curve,
    make_parser,
    print_table,
    summarise,
    train,
    use_one_thread,
)


class Setting(NamedTuple):
    questions: str
    kb: str
    overrides: Mapping[str, Any] = {}
    tables: Sequence[str] = ("entities", "triples", "aliases")


WEBQSP = Setting("webqsp", "webqsp/kb")
SETTINGS = {
    "webqsp": WEBQSP,
    "webqsp-no-degrees": WEBQSP._replace(
        overrides={"components.mmrn_kbqa.model.degree_features": "false"}
    ),
    "webqsp-no-aliases": WEBQSP._replace(tables=("entities", "triples")),
    # No dev set either: 30 of the 300 are held out.
    "webqsp-300": WEBQSP._replace(overrides={"corpora.limit": 300, "paths.dev": "null"}),
    **{f"metaqa-{hops}": Setting(f"metaqa/{hops}hop", "metaqa/kb") for hops in (1, 2, 3)},
    **{f"pq-{n}": Setting(f"pathquestion/pq-{n}h", f"pathquestion/pq-{n}h/kb") for n in (2, 3)},
    "geoquery": Setting("geoquery", "geoquery/kb"),
}


def built_kb(setting: Setting, data: Path, runs: Path) -> Path:
    folder = runs / "-".join(["kb", *Path(setting.kb).parent.parts, *setting.tables])
    if not folder.exists():
        tables = (data / "kbqa" / setting.kb / f"{name}.tsv.xz" for name in setting.tables)
        build_kb(*tables).save(folder)
    return folder


def train_answerer(
    name: str, setting: Setting, seed: int, data: Path, runs: Path, config: Config | str = "kbqa"
) -> Path:
    folder = data / "kbqa" / setting.questions
    overrides = {
        "paths.train": folder / "train.jsonl.xz",
        "paths.dev": folder / "dev.jsonl.xz",
        "paths.kb": built_kb(setting, data, runs),
        "paths.vectors": VECTORS,
        "system.seed": seed,
    }
    return train(config, runs / f"kbqa-{name}-{seed}", overrides | dict(setting.overrides))


def measure(
    name: str, setting: Setting, seed: int, data: Path, runs: Path, config: Config | str = "kbqa"
) -> dict[str, float]:
    """Train and score once, and keep the scores. Of the models, only WebQSP's first is kept."""
    model = train_answerer(name, setting, seed, data, runs, config)
    saved = model.parent / "test.json"
    if not saved.exists():
        nlp, folder = spacy.load(model), data / "kbqa" / setting.questions
        scores = assess(nlp, list(read_corpus(folder / "test.jsonl.xz"))).scores
        if (folder / "linking").exists():
            scores |= score_topics(nlp, folder / "linking" / "test.jsonl.xz")
        srsly.write_json(saved, scores | {"cpu_seconds": learning_curve(model)[-1]["cpu_seconds"]})
        shutil.rmtree(model.with_name("model-last"))
        if (name, seed) != ("webqsp", 0):
            shutil.rmtree(model)
    return srsly.read_json(saved)


def score_topics(nlp: spacy.Language, gold: Path) -> dict[str, float]:
    """The paper's linking measure, on each query's topic: the right entity and any overlap."""
    right = given = wanted = 0
    for doc, record in nlp.pipe(((r.text, r) for r in read_corpus(gold)), as_tuples=True):
        topic = doc._.mmrn.query and doc._.mmrn.query.topic
        links = [link for link in record.supervision.links or () if link.kb_id != NIL]
        given, wanted = given + bool(topic), wanted + len(links)
        right += bool(topic) and any(
            link.kb_id == topic.id and link.start < topic.end and topic.start < link.end
            for link in links
        )
    precision, recall = right / max(given, 1), right / wanted
    return {"topics_p": precision, "topics_r": recall, "topics_f": f_score(precision, recall)}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="*", choices=SETTINGS, default=list(SETTINGS))
    args = parser.parse_args()
    use_one_thread()

    def row(name: str) -> list[str]:
        runs = [measure(name, SETTINGS[name], s, args.data, args.runs) for s in range(args.seeds)]
        keys = "answers_f", "answers_hits1", "topics_f", "answers_ece", "answers_auroc"
        return [name, *(summarise(runs, key) for key in keys), summarise(runs, "cpu_seconds", 1)]

    header = ["corpus", "average F1", "Hits@1", "topic F1", "ECE %", "AUROC %", "training, CPU s"]
    print_table(header, map(row, args.only))


if __name__ == "__main__":
    main()
