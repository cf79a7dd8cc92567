import json

import pytest
import spacy

from spacy_mmrn.corpus import read_corpus
from spacy_mmrn.files import warn_once


@pytest.fixture(autouse=True)
def fresh_warnings():
    warn_once.cache_clear()


@pytest.fixture(scope="module")
def nlp():
    return spacy.blank("en")


@pytest.fixture
def save(tmp_path):
    """Write bytes, text or a list of JSON lines to a file."""

    def save(content, name="corpus.jsonl"):
        if isinstance(content, list):
            content = "".join(json.dumps(line) + "\n" for line in content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    return lambda content, name="corpus.jsonl", **options: list(
        read_corpus(save(content, name), **options)
    )
