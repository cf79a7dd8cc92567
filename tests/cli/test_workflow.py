"""Each shipped config under spaCy's own commands and ours, on its contract case's tiny corpus."""

import importlib
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import spacy
import srsly
from spacy.tokens import DocBin

from spacy_mmrn.corpus import make_example, write_corpus

CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.cfg"))


@pytest.fixture(scope="module", params=[path.stem for path in CONFIGS if "_trf" not in path.stem])
def trained(request, run, tmp_path_factory):
    case = importlib.import_module(f"tests.contract.{request.param}")
    folder = tmp_path_factory.mktemp(request.param)
    (config := folder / "config.cfg").write_text(run("mmrn", "config", request.param))
    write_corpus(corpus := folder / "corpus.jsonl", case.RECORDS)
    options = ["--paths.train", corpus, "--paths.dev", corpus]
    case.prepare(nlp := spacy.blank("en"))
    if "mmrn_kb" in nlp.pipe_names:
        nlp.get_pipe("mmrn_kb").kb.save(folder / "kb")
        options += ["--paths.kb", folder / "kb"]
    steps = getattr(case, "STEPS", 40)
    options += ["--training.max_steps", steps, "--training.eval_frequency", steps]
    run("train", config, "--output", folder, *options)
    return SimpleNamespace(case=case, model=folder / "model-best", corpus=corpus, folder=folder)


def score(run, trained, *arguments):
    run(*arguments, "--output", output := trained.folder / "scores.json")
    return srsly.read_json(output)[trained.case.SCORE]


def test_spacy_evaluate_and_ours_give_the_score_of_training(run, trained):
    nlp = spacy.blank("en")
    references = (make_example(nlp, record).reference for record in trained.case.RECORDS)
    DocBin(docs=references, store_user_data=True).to_disk(binary := trained.folder / "test.spacy")
    expected = srsly.read_json(trained.model / "meta.json")["performance"][trained.case.SCORE]
    assert expected > 0.5
    stock = [] if trained.case.SCORE == "pairs_f" else [("evaluate", trained.model, binary)]
    for arguments in (
        *stock,
        ("mmrn", "evaluate", trained.model, binary),
        ("mmrn", "evaluate", trained.model, trained.corpus, "--html", trained.folder / "a.html"),
    ):
        assert score(run, trained, *arguments) == pytest.approx(expected)
    page = (trained.folder / "a.html").read_text("utf-8")
    assert ("<h3>Calibration</h3>" in page) == (trained.case.FACTORY != "mmrn_topics")


def test_predictions_are_a_corpus_with_confidences(run, trained):
    run("mmrn", "predict", trained.model, trained.corpus, output := trained.folder / "out.jsonl")
    lines = list(srsly.read_jsonl(output))
    predictions = [line for line in lines if "query" in line]
    predictions += [x for line in lines for key in ("spans", "triples") for x in line.get(key, ())]
    predictions += [{"confidence": p} for line in lines for p in line.get("cats", {}).values()]
    assert predictions or all(line["segments"] for line in lines)
    assert all(0 <= prediction["confidence"] <= 1 for prediction in predictions)
    assert score(run, trained, "mmrn", "evaluate", trained.model, output) == 1


def test_overrides_reach_the_component(run, trained):
    override = f"--components.{trained.case.FACTORY}.beam_width"
    output = run("mmrn", "evaluate", trained.model, trained.corpus, override, -1, status=1)
    assert "beam_width" in output


def test_a_package_requires_the_plugin_and_loads(run, trained, tmp_path):
    run("package", trained.model, tmp_path, "--build", "none", "--name", "tiny")
    (package,) = tmp_path.iterdir()
    requirements = srsly.read_json(package / "meta.json")["requirements"]
    assert any(name.replace("_", "-").startswith("spacy-mmrn") for name in requirements)
    nlp = spacy.load(package / "en_tiny" / package.name)
    doc = nlp(make_example(nlp, trained.case.RECORDS[0]).predicted)
    assert doc.ents or doc._.mmrn.answers or doc._.mmrn.triples or doc.spans.keys() - {"pairs"}


def test_a_mistake_under_spacy_train_is_one_line(tmp_path):
    (corpus := tmp_path / "train.jsonl").write_text('{"text": 1}\n')
    config = CONFIGS[0].with_name("ner.cfg")
    command = [sys.executable, "-m", "spacy", "train", config, "--paths.train", corpus]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr == f'Error: {corpus}, line 1: "text" must be a string, not 1\n'


def test_an_unknown_config_lists_the_others(run):
    assert "ner" in run("mmrn", "config", "absent", status=1)


def test_the_command_group_imports_nothing_heavy():
    heavy = "{'numba', 'pyarrow', 'pyoxigraph'}"
    code = f"import sys, spacy_mmrn.cli; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
