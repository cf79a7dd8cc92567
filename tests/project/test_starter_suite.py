import json
import shlex
from itertools import combinations
from pathlib import Path

import pytest
from spacy.util import load_config
from weasel.util import load_project_config

from scripts import configure, prepare, report
from scripts.common import SPLITS, SlidesTask, Suite, Task, split_path
from scripts.slides import made, train
from scripts.starter import prepare as starter
from scripts.starter.world import load_world
from scripts.starter.writer import Writer, share
from spacy_mmrn.corpus import read_corpus
from spacy_mmrn.errors import MmrnError
from spacy_mmrn.kb.build import load_kb

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def world():
    return load_world()


@pytest.fixture
def project(tmp_path, monkeypatch, world):
    (tmp_path / "configs").symlink_to(ROOT / "configs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(starter, "load_world", lambda: world)
    monkeypatch.setattr(starter, "SIZES", dict.fromkeys(SPLITS, 30))


def test_the_world_is_real(world):
    assert [world.entities[city].name for city in world.follow("country:PE", "capital")] == ["Lima"]
    assert world.follow("country:PT", "borders", "currency") == ["currency:EUR"]


def test_splits_share_no_wording_country_city_or_person(world):
    def used(split):
        writer = Writer(world, split)
        lists = [writer.wordings["clauses"], *(q["wordings"] for q in writer.wordings["questions"])]
        names = {
            line["text"][span["start"] : span["end"]] if span["kb_id"] == "NIL" else span["kb_id"]
            for line in (writer.text() for _ in range(100))
            for span in line["spans"]
            if span["label"] != "LOC"
        }
        return names | {wording for wordings in lists for wording in share(wordings, split)}

    for first, second in combinations(map(used, SPLITS), 2):
        assert not first & second


@pytest.mark.parametrize("task", Task)
def test_a_prepared_task_is_what_its_config_reads(project, task):
    configure.main(Suite.STARTER, task)
    prepare.main(Suite.STARTER, task)
    folder = Path("corpus/starter", task)
    paths = load_config(folder / "config.cfg")["paths"]
    assert (paths["train"], paths["vectors"]) == (str(split_path(folder, task, "train")), None)
    labels = [record.supervision for record in read_corpus(paths["train"])]
    assert sum(bool(known.spans or known.answers) for known in labels) > 20
    if task is not Task.NER:
        kb = load_kb(folder / "tables")
        ids = {link.kb_id for known in labels for link in known.links or ()} - {"NIL"}
        assert all(map(kb.find, ids.union(*(known.answers or () for known in labels))))


def test_the_slides_models_are_prepared_trained_and_scored(project, monkeypatch):
    monkeypatch.setattr(made, "SIZES", dict.fromkeys(SPLITS, 40))
    for task in SlidesTask:
        monkeypatch.setitem(configure.STARTER_STEPS, task, 4)
    train.main(Suite.STARTER)
    for task, (score, *_) in report._SLIDES_ROWS.items():
        assert score in json.loads(Path("metrics/starter", f"{task}.json").read_text())
        assert "Precision" in Path("metrics/starter", f"{task}.html").read_text()
    assert '"topic"' not in Path("corpus/starter/topics/train.jsonl").read_text()


def test_missing_vectors_say_how_to_get_them(project):
    with pytest.raises(MmrnError, match="spacy download xx_absent"):
        configure.main(Suite.PAPER, Task.NER, vectors="xx_absent")


def test_the_report_sets_our_figures_beside_the_papers(project, capsys):
    Path("metrics/paper").mkdir(parents=True)
    Path("metrics/paper/ner.json").write_text(json.dumps({"ents_f": 0.12345}))
    report.main(Suite.PAPER)
    rows = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line.strip()}
    assert rows["mmrn_ner"].split()[-3:] == ["12.3", "91.4", "CoNLL-2003"]
    assert "not run" in rows["mmrn_kbqa"]


@pytest.mark.parametrize("suite", Suite)
def test_each_step_of_the_workflow_follows_what_it_needs(suite):
    config = load_project_config(ROOT, overrides={"vars.suite": str(suite), "vars.data": "a b"})
    commands = {command["name"]: command for command in config["commands"]}
    assert sorted(config["workflows"]["all"]) == sorted(commands)
    assert shlex.split(commands["prepare-ner"]["script"][1])[-2:] == ["--data", "a b"]
    made = []
    for command in map(commands.get, config["workflows"]["all"]):
        for path in map(Path, command.get("deps", ())):
            in_checkout = path.parts[0] in ("configs", "scripts") and (ROOT / path).exists()
            assert in_checkout or any(map(path.is_relative_to, made)), path
        made += command.get("outputs", ())
