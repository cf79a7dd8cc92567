"""The candidate generator."""

import numpy as np
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_mmrn.kb.build import from_rows
from spacy_mmrn.linker.candidates import CandidateFinder, Candidates
from spacy_mmrn.linker.matching import NameMatcher

NAMES = {
    "zoe": "Zoë Saldaña",
    "nfl": "National Football League",
    "fbi": "Federal Bureau of Investigation",
    "obama": "Barack Hussein Obama",
    "paris": "Paris, Texas",
    "yahoo": "Yahoo!",
    "apart": "Apart",
    "moscow": "Москва",
    "long": "The Assassination of Jesse James by the Coward Robert Ford",
    "rare": "Quentin Smith",
    **{f"smith{number}": f"Agent{number} Smith" for number in range(40)},
}
nlp = spacy.blank("en")


@pytest.fixture(scope="module")
def finder():
    aliases = [("AT&T", "yahoo", 1), *((f"A{n}", f"smith{n}", 5) for n in range(40))]
    return CandidateFinder(from_rows(NAMES.items(), [("zoe", "wears", "red", "text")], aliases))


def matches(finder, text):
    doc = nlp(text)
    found = finder([doc])
    rows = zip(found.starts, found.ends, found.nodes, strict=True)
    return {(doc[start:end].text, finder.kb.ids[node]) for start, end, node in rows}


@pytest.mark.parametrize(
    ("text", "mention", "id"),
    [
        ("see zoe saldana now", "zoe saldana", "zoe"),
        ("see ZOË SALDAÑA now", "ZOË SALDAÑA", "zoe"),
        ("see Zoe-Saldana now", "Zoe-Saldana", "zoe"),
        ("see #ZoeSaldana now", "ZoeSaldana", "zoe"),
        ("see @zoesaldanafans now", "@zoesaldanafans", "zoe"),
        ("see at & t now", "at & t", "yahoo"),
        ("the NFL draft", "NFL", "nfl"),
        ("an F.B.I. agent", "F.B.I.", "fbi"),
        ("ask Obama", "Obama", "obama"),
        ("ask Barack Obama", "Barack Obama", "obama"),
        ("in Paris today", "Paris", "paris"),
        ("ask Barrack Hussein Obama", "Barrack Hussein Obama", "obama"),
        ("the national fotoball league", "national fotoball league", "nfl"),
        ("ask Saldanna", "Saldanna", "zoe"),
        ("в МАСКВА", "МАСКВА", "moscow"),
        ("at Yahoo! today", "Yahoo!", "yahoo"),
        (f"watch {NAMES['long'].lower()}", NAMES["long"].lower(), "long"),
        ("in red", "red", "red"),
    ],
)
def test_finds(finder, text, mention, id):
    assert (mention, id) in matches(finder, text)


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("a part of it", "a part"),
        ("Zoë\nSaldaña", "Zoë\nSaldaña"),
        ("one of them", "of"),
        ("Yahoo?", "Yahoo?"),
    ],
)
def test_leaves(finder, text, mention):
    assert mention not in dict(matches(finder, text))


def test_a_longer_mention_lends_its_entity_within_its_own_document(finder):
    assert ("Smith", "rare") not in matches(finder, "Smith left.")
    found = finder([nlp("Quentin Smith came. Smith left."), nlp("Smith left.")])
    lent = found.feature("earlier") > 0
    assert (found.starts[lent].tolist(), finder.kb.ids.take(found.nodes[lent])) == ([4], ["rare"])


def test_limits_and_switches(finder):
    strict = CandidateFinder(
        finder.kb, NameMatcher(max_partial=2, misspellings=False), values=False
    )
    assert len(matches(strict, "Smith Saldanna red")) == 2


def test_features_tell_case_and_popularity_apart():
    kb = from_rows([("fruit", "apple"), ("firm", "Apple")], aliases=[("apple", "fruit", 9)])
    found = CandidateFinder(kb)([nlp("Apple")])
    assert kb.ids.take(found.nodes) == ["fruit", "firm"]
    assert found.feature("exact").tolist() == [0, 1]
    assert found.feature("count_share").tolist() == pytest.approx([0.9, 0])


def test_without_degrees_the_triples_change_nothing():
    people = [(f"p{number}", f"Agent{number} Smith") for number in range(40)]
    plain, joined = (
        CandidateFinder(from_rows(people, triples), degrees=False)([nlp("Smith")])
        for triples in ([], [("p39", "knows", "p38")])
    )
    assert np.array_equal(plain.nodes, joined.nodes)
    assert np.array_equal(plain.features, joined.features)


WORDS = st.sampled_from([*" ".join(NAMES.values()).split()[:30], "#", ".", "\n", "@x", "NFL"])


@settings(max_examples=40)
@given(
    st.lists(
        st.lists(WORDS | st.text(max_size=5), max_size=12).map(" ".join), min_size=1, max_size=4
    )
)
def test_a_batch_is_its_documents_one_by_one(finder, texts):
    docs = list(map(nlp, texts))
    together, apart = finder(docs), Candidates.concat([finder([doc]) for doc in docs])
    for name, array in vars(apart).items():
        np.testing.assert_allclose(getattr(together, name), array, err_msg=name)
    assert np.isfinite(together.features).all()
    assert (together.ends <= together.bounds[together.docs + 1]).all()
