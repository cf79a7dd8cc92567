import random

import pytest
import spacy
from thinc.api import Adam, fix_random_seed

from spacy_mmrn.corpus import make_example


@pytest.fixture(scope="session")
def train():
    def train(factory, records, steps, initialize=None, **settings):
        fix_random_seed(0)
        nlp = spacy.blank("en")
        nlp.add_pipe(factory, config=settings)
        nlp.config["initialize"]["components"][factory] = initialize or {}
        examples = [make_example(nlp, record) for record in records]
        nlp.initialize(lambda: examples)
        optimizer = Adam(0.005, use_averages=False)
        for _ in range(steps):
            nlp.update(random.sample(examples, min(24, len(examples))), sgd=optimizer, drop=0.1)
        return nlp

    return train
