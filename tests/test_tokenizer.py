import pickle
import random
import re

import pytest
import spacy

from spacy_mmrn.tokenizer import FastTokenizer

CONFIG = {"nlp": {"after_creation": {"@callbacks": "spacy_mmrn.FastTokenizer.v1"}}}
PIECES = ["a", "Mr", "US", "km", "s", "S", "5", "é", "\n", *"    ", "n't", "www.x.org", "x" * 41]
PIECES += [*".,-–'’$+/:()°%…©", "C$", "°C", "——", "\u00a0"]


@pytest.fixture(scope="module", params=["en", "de"])
def pair(request):
    return spacy.blank(request.param), spacy.blank(request.param, config=CONFIG)


def words(nlp, text):
    return [(token.text_with_ws, token.norm_) for token in nlp(text)]


def test_the_tokens_are_those_of_spacy(pair):
    rng = random.Random(0)
    texts = ["".join(rng.choices(PIECES, k=size)) for size in range(1, 300, 4)]
    for text in ["I don't mean the U.S.'s 5km, well-known end.Next (US$3)...", *texts]:
        assert words(pair[1], text) == words(pair[0], text)


def test_changed_rules_take_effect_and_are_saved(tmp_path):
    nlp = spacy.blank("en", config=CONFIG)
    assert len(nlp("don't walking")) == 3
    nlp.tokenizer.suffix_search, nlp.tokenizer.infix_finditer = re.compile("ing$").search, None
    nlp.to_disk(tmp_path)
    for each in (nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert isinstance(each.tokenizer, FastTokenizer)
        assert [token.text for token in each("don't walking a-b")][2:] == ["walk", "ing", "a-b"]


def test_a_language_keeps_its_own_kind_of_tokenizer():
    assert len(spacy.blank("zh", config=CONFIG)("北京大学")) == 4
