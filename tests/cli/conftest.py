import pytest
import spacy
from spacy.cli import app
from typer.testing import CliRunner

import spacy_mmrn.cli  # noqa: F401 (adds the mmrn group)


@pytest.fixture(scope="session")
def run():
    """Run `python -m spacy` in this process. An exception, being a traceback, fails the test."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture(scope="session")
def ruler(tmp_path_factory):
    """A pipeline with none of our components."""
    nlp = spacy.blank("en")
    patterns = [{"label": "PER", "pattern": "Ada"}, {"label": "LOC", "pattern": "Oslo"}]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.to_disk(path := tmp_path_factory.mktemp("ruler"))
    return path
