import random

import pytest
import spacy
from thinc.api import Adam, fix_random_seed

from spacy_mmrn.corpus import make_example

SMALL = {"tok2vec": {"width": 32, "hidden_width": 24, "memory_width": 8, "letter_filters": 24}}
SMALL["tok2vec"]["lexicon_rows"] = 1000
TEMPLATES = [
    "{PER} moved to {LOC} last year .",
    "In {LOC} , the mayor thanked {PER} .",
    "Yesterday {PER} met {PER} near {LOC} .",
    "Nothing much happened on Monday .",
]


class World:
    """Made-up sentences with made-up names, and a small recogniser to train on them."""

    @staticmethod
    def records(n, seed=0, templates=TEMPLATES):
        rng, records = random.Random(seed), []
        for _ in range(n):
            text, spans = "", []
            for word in rng.choice(templates).split():
                if word[0] == "{":
                    parts = ["".join(rng.sample("aeioubdklmnrst", 5)) for _ in range(2)]
                    name = " ".join(parts[: rng.randint(1, 2)]).title()
                    span = {"start": len(text), "end": len(text) + len(name), "label": word[1:-1]}
                    spans.append(span)
                    word = name
                text += word + " "
            records.append({"text": text.strip(), "spans": spans})
        return records

    @staticmethod
    def blank(**settings):
        nlp = spacy.blank("en")
        nlp.add_pipe("mmrn_ner", config={"model": SMALL, **settings})
        return nlp

    @classmethod
    def train(cls, data, nlp=None, steps=120):
        fix_random_seed(0)
        nlp = nlp or cls.blank()
        examples = [make_example(nlp, item) if isinstance(item, dict) else item for item in data]
        if not nlp.get_pipe("mmrn_ner").is_trained:
            nlp.initialize(lambda: examples)
        optimizer = Adam(0.01, use_averages=False)
        for _ in range(steps):
            nlp.update(random.sample(examples, min(16, len(examples))), sgd=optimizer, drop=0.1)
        return nlp

    @staticmethod
    def scores(nlp, records):
        return nlp.evaluate([make_example(nlp, record) for record in records])


@pytest.fixture(scope="session")
def world():
    return World


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("ner")
    World.train(World.records(200)).to_disk(path)
    return path


@pytest.fixture
def load(saved):
    return lambda **settings: spacy.load(saved, config={"components": {"mmrn_ner": settings}})


@pytest.fixture
def nlp(load):
    return load()
