import shlex
from pathlib import Path

import pytest
import spacy
from spacy.cli import app
from thinc.api import Adam, fix_random_seed
from typer.testing import CliRunner

from spacy_mmrn.corpus import make_example
from spacy_mmrn.kb.build import from_rows

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def run_spacy():
    import spacy_mmrn.cli  # noqa: F401 (registers the commands)

    def run(*arguments, **options):
        return CliRunner().invoke(app, list(map(str, arguments)), **options)

    return run


@pytest.fixture(scope="session")
def shop_run(tmp_path_factory, run_spacy):
    """Runs the commands of examples/shop/README.md. Gives their folder and their outputs."""
    folder, outputs = tmp_path_factory.mktemp("shop"), []
    for line in (ROOT / "examples/shop/README.md").read_text().splitlines():
        if line.startswith("python -m spacy "):
            line = line.replace(" training/shop", f" {shlex.quote(str(folder))}")
            arguments = [
                ROOT / word if word.startswith(("examples/", "configs/")) else word
                for word in shlex.split(line)[3:]
            ]
            result = run_spacy(*arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output
            outputs.append(result.output)
    return folder, outputs


@pytest.fixture(scope="session")
def shop_model(shop_run):
    return shop_run[0] / "model-best"


@pytest.fixture(scope="session")
def shop(shop_model):
    return spacy.load(shop_model)


@pytest.fixture(scope="session")
def train():
    """Trains a small pipeline on corpus lines and a knowledge base's rows."""

    def run(records, *, steps=25, entities=(), triples=(), **settings):
        fix_random_seed(0)
        nlp = spacy.blank("en")
        nlp.add_pipe("mmrn_kb").kb = from_rows(entities, triples)
        nlp.add_pipe("mmrn_kbqa", config={"model": {"hidden_width": 32}} | settings)
        examples = [make_example(nlp, record) for record in records]
        nlp.initialize(lambda: examples)
        optimizer = Adam(0.01, use_averages=False)
        for _ in range(steps):
            nlp.update(examples, sgd=optimizer)
        return nlp

    return run
