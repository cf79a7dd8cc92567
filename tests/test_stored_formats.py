"""What users stored with an earlier release must open whole. `stored/` describes version 1.

A failure here means that a format has changed: raise its version, and migrate the old one on
loading. Components are stored as a config and the shapes of their arrays, which get random values.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import spacy
import srsly
from spacy.tokens import DocBin
from thinc.api import Config

from spacy_mmrn.corpus import supervision
from spacy_mmrn.kb.store import KnowledgeBase

TESTS = Path(__file__).parent
STORED = TESTS / "stored"


def fill(layout):
    """Nested msgpack from its outline."""
    match layout:
        case {"$array": [dtype, shape]}:
            return np.random.default_rng(0).random(shape).astype(dtype)
        case {"$msgpack": content}:
            return srsly.msgpack_dumps(fill(content))
        case {"$bytes": digits}:
            return bytes.fromhex(digits)
        case dict():
            return {key: fill(value) for key, value in layout.items()}
        case list():
            return list(map(fill, layout))
    return layout


@pytest.mark.parametrize("name", ["ner", "linker", "kbqa", "textcat", "topics", "relex", "relcat"])
def test_components_open_and_predict(name):
    stored = srsly.read_json(STORED / f"{name}-1.json")
    nlp = spacy.blank("en")
    nlp.add_pipe("mmrn_kb").kb = KnowledgeBase.open(TESTS / "kb" / "format_1")
    component = nlp.add_pipe(f"mmrn_{name}", config=Config(stored["config"]))
    component.from_bytes(fill(stored["state"]))
    assert component.cfg == json.loads(stored["state"]["$msgpack"]["cfg"])
    assert len(component.predict([nlp.make_doc("Where was Zoë Núñez born?")])) == 1


def test_docs_keep_their_predictions_and_labels():
    docs = DocBin().from_disk(STORED / "docs-1.spacy").get_docs(spacy.blank("en").vocab)
    opened = [
        {
            "doc": doc._.mmrn.to_dict(),
            "entities": [entity._.mmrn.to_dict() for entity in doc.ents],
            "answers": supervision(spacy.training.Example(doc, doc)).answers,
        }
        for doc in docs
    ]
    assert json.loads(json.dumps(opened)) == json.loads((STORED / "docs-1.json").read_text())
