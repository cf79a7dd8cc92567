import numpy as np
import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vectors import Vectors

from spacy_mmrn.corpus import make_example
from spacy_mmrn.encoders import words
from spacy_mmrn.errors import MmrnError

TEXT = "Yesterday Marlo Dunes met Tobin near Kalder ."


def loss(nlp, example):
    return nlp.update([example], sgd=False)["mmrn_ner"]


def test_missing_tokens_cost_nothing_whatever_is_predicted(nlp):
    reference = nlp.make_doc(TEXT)
    reference.set_ents([], missing=[reference[1:7]])
    assert loss(nlp, Example(nlp.make_doc(TEXT), reference)) == pytest.approx(0, abs=1e-4)
    reference.set_ents([])
    assert loss(nlp, Example(nlp.make_doc(TEXT), reference)) > 4


def test_hidden_entities_do_less_harm_as_missing_than_as_outside(world):
    def recall(as_missing):
        nlp, rng = world.blank(), np.random.default_rng(0)
        examples = [make_example(nlp, record) for record in world.records(200)]
        for example in examples:
            pairs = [(entity, rng.random() < 0.5) for entity in example.reference.ents]
            hidden = [entity for entity, hide in pairs if hide and as_missing]
            example.reference.set_ents([e for e, hide in pairs if not hide], missing=hidden)
        return world.scores(world.train(examples, nlp), world.records(100, seed=1))["ents_r"]

    assert recall(as_missing=True) > recall(as_missing=False) + 0.2


def test_partial_lines_find_the_unmarked_entities_and_no_more(world):
    rng = np.random.default_rng(0)
    records = [
        {"text": r["text"], "spans": [s for s in r["spans"] if rng.random() < 0.4], "partial": True}
        for r in world.records(400)
    ]
    scores = world.scores(world.train(records, steps=250), world.records(100, seed=1))
    assert min(scores["ents_p"], scores["ents_r"]) > 0.7


def test_a_reference_with_other_tokens_is_aligned(nlp):
    words = ["Yesterday", "Marlo Dunes", "met", "Tobin", "near", "Kalder", "."]
    spaces = [True] * 6 + [False]
    right = Doc(nlp.vocab, words, spaces, ents=["O", "B-PER", "O", "B-PER", "O", "B-LOC", "O"])
    wrong = Doc(nlp.vocab, words, spaces, ents=["O", "B-LOC", "O", "B-PER", "O", "B-LOC", "O"])
    assert loss(nlp, Example(nlp.make_doc(TEXT), right)) < 1
    assert loss(nlp, Example(nlp.make_doc(TEXT), wrong)) > 2


def test_trains_on_a_text_of_several_passages(world, monkeypatch):
    monkeypatch.setattr(words, "PASSAGE", 200)
    nlp = world.blank()
    reference = Doc.from_docs([make_example(nlp, r).reference for r in world.records(60)])
    world.train([Example(nlp.make_doc(reference.text), reference)], nlp, steps=50)
    assert world.scores(nlp, world.records(50, seed=1))["ents_f"] > 0.8


def test_add_label_keeps_the_predictions(nlp, world, tmp_path):
    texts = [record["text"] for record in world.records(50, seed=5)]
    before = [doc.to_json()["ents"] for doc in nlp.pipe(texts)]
    ner = nlp.get_pipe("mmrn_ner")
    assert (ner.add_label("DAY"), ner.add_label("DAY")) == (1, 0)
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert loaded.get_pipe("mmrn_ner").labels == ("LOC", "PER", "DAY")
    assert [doc.to_json()["ents"] for doc in loaded.pipe(texts)] == before


def test_the_recipe_for_a_new_label_keeps_the_old_ones(nlp, world):
    templates = ["{PER} founded {ORG} in {LOC} .", "Shares of {ORG} fell .", "{PER} left {LOC} ."]
    before = world.scores(nlp, world.records(100, seed=1))["ents_f"]
    examples = []
    for record in world.records(100, 6, templates) + world.records(50, 7):
        doc = nlp.make_doc(record["text"])
        new = [span for span in record["spans"] if span["label"] == "ORG"]
        doc.ents = [doc.char_span(span["start"], span["end"], "ORG") for span in new]
        examples.append(Example(nlp.make_doc(record["text"]), nlp(doc)))
    nlp.get_pipe("mmrn_ner").add_label("ORG")
    world.train(examples, nlp)
    assert world.scores(nlp, world.records(100, seed=1))["ents_f"] > before - 0.05
    assert world.scores(nlp, world.records(100, 8, templates))["ents_per_type"]["ORG"]["f"] > 0.9


def test_a_label_that_was_not_added_is_named(nlp):
    reference = nlp.make_doc(TEXT)
    reference.ents = [Span(reference, 0, 1, "DAY")]
    with pytest.raises(MmrnError, match=r"'DAY'.*add_label"):
        loss(nlp, Example(nlp.make_doc(TEXT), reference))


def test_no_entities_is_an_error(world):
    with pytest.raises(MmrnError, match="no entities"):
        world.train([{"text": TEXT, "spans": []}])


def test_the_untrained_error_names_the_recipe_for_no_labels(world):
    with pytest.raises(MmrnError, match="spacy mmrn predict en_core_web_lg"):
        world.blank()(TEXT)


def add_vectors(nlp, seed, width=8):
    keys = ["moved", "met", "near", "mayor", "yesterday"]
    data = np.random.default_rng(seed).normal(size=(len(keys), width)).astype("float32")
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=data, keys=keys)
    return nlp


@pytest.fixture(scope="module")
def with_vectors(world):
    return world.train(world.records(100), add_vectors(world.blank(), 0), steps=60)


@pytest.mark.filterwarnings("ignore:.*W113")
@pytest.mark.parametrize(
    ("vectors", "message"), [(None, "has none"), ((1, 8), "other vectors"), ((0, 4), "other")]
)
def test_missing_or_mismatched_vectors_are_an_error(with_vectors, vectors, message):
    other = add_vectors(spacy.blank("en"), *vectors) if vectors else spacy.blank("en")
    other.add_pipe("mmrn_ner", source=with_vectors)
    with pytest.raises(MmrnError, match=message):
        other(TEXT)
    other.vocab.vectors = with_vectors.vocab.vectors
    assert len(other(TEXT).ents) == 3


def test_vectors_survive_saving_and_a_word_may_be_added(with_vectors, tmp_path):
    with_vectors.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    loaded.vocab.set_vector("novel", np.ones(8, dtype="float32"))
    assert loaded(TEXT).to_json() == with_vectors(TEXT).to_json()


def test_floret_vectors(world):
    nlp = world.blank()
    data = np.random.default_rng(0).normal(size=(50, 8)).astype("float32")
    nlp.vocab.vectors = Vectors(
        strings=nlp.vocab.strings, data=data, mode="floret", minn=3, maxn=4, hash_count=2
    )
    assert len(world.train(world.records(100), nlp, steps=60)(TEXT).ents) == 3


@pytest.mark.slow
def test_a_short_run_on_conll(shared_data):
    from spacy.training.batchers import minibatch_by_words

    from spacy_mmrn.corpus import read_corpus

    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("mmrn_ner")
    train, dev = (
        [make_example(nlp, record) for record in read_corpus(shared_data / "ner/conll2003" / name)]
        for name in ("train.txt.xz", "dev.txt.xz")
    )
    optimizer = nlp.initialize(lambda: train)
    optimizer.learn_rate = 0.004
    for batch in minibatch_by_words(train, 600):
        nlp.update(batch, sgd=optimizer, drop=0.1)
    assert nlp.evaluate(dev)["ents_f"] > 0.6
