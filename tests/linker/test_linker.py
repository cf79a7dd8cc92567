"""The component, on a small world in which context, coherence and NIL all matter."""

import random
import re
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import spacy
from spacy.tokens import Span
from spacy.vectors import Vectors
from thinc.api import Adam, fix_random_seed

from spacy_mmrn.callbacks import calibrate
from spacy_mmrn.corpus import make_example, read_corpus
from spacy_mmrn.errors import MmrnError
from spacy_mmrn.linker.memory import Memory, fold_of
from spacy_mmrn.linker.proposals import propose

FIRST = ["Ada", "Boris", "Chen", "Dara", "Emil", "Farah", "Gus", "Hana"]
LAST = ["Okafor", "Lindqvist", "Moreau", "Tanaka", "Novak", "Silva", "Haddad", "Kowalski"]
TOWNS = ["Avonlea", "Bexhill", "Corvale", "Dunmore", "Elmira", "Fenwick"]
PEOPLE = {f"{first} {last}": f"{first}{last}" for first in FIRST for last in LAST}
# Each town has a namesake and a band; a person lives in one of the two towns.
HOMES = {id: f"{TOWNS[n % 6]}{n // 6 % 2}" for n, id in enumerate(PEOPLE.values())}
ENTITIES = [
    *((id, name, "person") for name, id in PEOPLE.items()),
    *((f"{town}{n}", town, "town") for town in TOWNS for n in (0, 1)),
    *((f"{town}Band", town, "band") for town in TOWNS),
    ("Apple", "Apple", "firm"),
]
TRIPLES = [(id, "lives_in", home) for id, home in HOMES.items()]


def record(marked):
    """A corpus line from text in which links are [words|id]."""
    text, spans = "", []
    for plain, mention, id in re.findall(r"([^[]*)(?:\[(.*?)\|(.*?)\])?", marked):
        text += plain + mention
        if id:
            spans.append({"start": len(text) - len(mention), "end": len(text), "kb_id": id})
    return {"text": text, "spans": spans}


def records(names):
    for name in names:
        who, town = f"[{name}|{PEOPLE[name]}]", HOMES[PEOPLE[name]][:-1]
        yield record(f"{who} walked home to [{town}|{HOMES[PEOPLE[name]]}].")
        yield record(f"{who} played a song by [{town}|{town}Band].")
        yield record(
            f"{who} ate an [Apple|NIL]." if len(name) % 2 else f"{who} works at [Apple|Apple]."
        )


SEEN = [name for number, name in enumerate(PEOPLE) if number % 5]
TRAIN, TEST = list(records(SEEN)), list(records(name for name in PEOPLE if name not in SEEN))


def build(lines, steps, vectors=False, **settings):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    if vectors:
        words = [*FIRST, *TOWNS, "song", "band", "home"]
        table = np.random.default_rng(0).normal(size=(len(words), 8)).astype("f")
        nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=table, keys=words)
    nlp.add_pipe("mmrn_kb").add(ENTITIES, TRIPLES)
    nlp.add_pipe("mmrn_linker", config=settings)
    examples = [make_example(nlp, line) for line in lines]
    nlp.initialize(lambda: examples)
    optimizer = Adam(0.01, use_averages=False)
    for _ in range(steps):
        nlp.update(random.sample(examples, min(len(examples), 24)), sgd=optimizer, drop=0.1)
    return nlp


@cache
def trained():
    return build(TRAIN, 100, vectors=True)


@pytest.fixture
def nlp():
    return copy()


def copy(**settings):
    config = trained().config.merge({"components": {"mmrn_linker": settings}})
    return spacy.blank("en").from_config(config).from_bytes(trained().to_bytes())


def links(doc):
    return [(entity.text, entity.kb_id_) for entity in doc.ents]


def evaluate(nlp, lines=TEST):
    return nlp.evaluate([make_example(nlp, line) for line in lines])


def test_unseen_entities_are_linked_by_context_and_coherence(nlp):
    scores = evaluate(nlp)
    assert scores["links_f"] == scores["links_overlap_f"] == 1
    assert scores["links_accuracy"] == scores["links_candidate_recall"] == 1


def test_namesakes_need_the_second_pass():
    assert evaluate(build(TRAIN, 30, model={"coherence": False}))["links_f"] < 0.97


@pytest.mark.parametrize("part", ["context", "types"])
def test_an_ablated_input_is_not_read(part):
    nlp = build(TRAIN, 3, model={part: False, "coherence": False})
    texts = ["we sang along to Fenwick here", "we went there to Fenwick today"]
    candidates, scores = nlp.get_pipe("mmrn_linker").score_candidates(
        list(map(nlp.make_doc, texts))
    )
    one, other = scores.reshape(2, 3)
    assert np.allclose(one, other) == (part == "context")
    assert candidates.feature("typed").all()


def test_nil_beats_a_lone_candidate(nlp):
    assert links(nlp("Ada Novak works at Apple."))[1:] == [("Apple", "Apple")]
    doc = nlp.make_doc("Ada Novak ate an Apple.")
    assert links(nlp(doc.copy()))[1:] == []
    doc.ents = [Span(doc, 4, 5, "ORG")]
    apple = nlp(doc).ents[-1]
    assert (apple.kb_id_, apple.label_) == ("NIL", "ORG")
    assert [(c.id, c.score < 0) for c in apple._.mmrn.candidates] == [("Apple", True)]


def test_the_threshold_changes_without_retraining(nlp):
    text = TEST[0]["text"]
    low, high = sorted(entity._.mmrn.confidence for entity in nlp(text).ents)
    assert 0 < low < high <= 1
    assert len(copy(threshold=(low + high) / 2)(text).ents) == 1


def test_candidates_are_ranked_and_the_best_is_the_link(nlp):
    town = nlp("Gus Silva played a song by Elmira.").ents[1]
    candidates = town._.mmrn.candidates
    assert {c.id for c in candidates} == {"Elmira0", "Elmira1", "ElmiraBand"}
    assert [c.score for c in candidates] == sorted((c.score for c in candidates), reverse=True)
    assert (candidates[0].id, candidates[0].name, town.label_) == (town.kb_id_, "Elmira", "ENTITY")


def test_the_k_best_readings():
    doc = copy(k_best=3)("Gus Silva played a song by Elmira.")
    best, *others = doc._.mmrn.analyses
    assert [mention.kb_id for mention in best.mentions] == [id for _, id in links(doc)]
    assert best.score == 0 > others[0].score >= others[1].score


def test_calibration_lowers_confidence_where_links_are_wrong(nlp):
    before = nlp(TEST[0]["text"]).ents[0]._.mmrn.confidence
    wrong = [line | {"spans": line["spans"] * (n % 2)} for n, line in enumerate(TEST)]
    calibrate(nlp, [make_example(nlp, line) for line in wrong])
    assert 0.3 < nlp(TEST[0]["text"]).ents[0]._.mmrn.confidence < 0.7 < before


@spacy.registry.misc("tests.OnlyBoss.v1")
def only_boss():
    def generate(words, sources):
        rows = [
            (number, token.i, token.i + 1, "GusSilva")
            for number, doc in enumerate(words.docs)
            for token in doc
            if token.text == "boss"
        ]
        return propose(words, sources.kb, rows)

    return generate


def test_the_generator_is_replaceable():
    nlp = build(
        [record("The [boss|GusSilva] left.")], 30, candidates={"@misc": "tests.OnlyBoss.v1"}
    )
    assert links(nlp("The boss left. Gus Silva")) == [("boss", "GusSilva")]


def test_after_a_ruler_its_spans_are_kept_and_others_found(nlp):
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "WHO", "pattern": "Dr Gus Silva", "id": "rule"}])
    doc = nlp("Dr Gus Silva played a song by Elmira.")
    assert links(doc) == [("Dr Gus Silva", "GusSilva"), ("Elmira", "ElmiraBand")]
    assert (doc.ents[0].label_, doc.ents[0].id_) == ("WHO", "rule")


def test_after_a_recogniser_only_its_entities_are_linked(nlp):
    nlp.add_pipe("mmrn_ner", first=True)
    doc = nlp.make_doc("Gus Silva played a song by Elmira for Zed.")
    doc.ents = [Span(doc, 6, 7, "ORG"), Span(doc, 8, 9, "PER")]
    assert links(nlp.get_pipe("mmrn_linker")(doc)) == [("Elmira", "ElmiraBand"), ("Zed", "NIL")]


def test_an_existing_link_is_kept(nlp):
    doc = nlp.make_doc("Gus Silva left.")
    doc.ents = [Span(doc, 0, 2, "PER", kb_id="mine")]
    assert links(nlp(doc)) == [("Gus Silva", "mine")]


def test_added_entities_and_facts_are_linked_and_survive_a_move(nlp, tmp_path):
    text = "Ivo Zielinski walked home to Fenwick."
    nlp.get_pipe("mmrn_kb").kb.save(tmp_path / "source")
    nlp.get_pipe("mmrn_kb").load(tmp_path / "source")
    nlp.to_disk(tmp_path / "model")
    nlp = spacy.load(tmp_path / "model")
    nlp.get_pipe("mmrn_kb").add(
        [("new", "Ivo Zielinski", "person")], [("new", "lives_in", "Fenwick1")]
    )
    expected = [("Ivo Zielinski", "new"), ("Fenwick", "Fenwick1")]
    assert links(nlp(text)) == expected
    nlp.to_disk(tmp_path / "model")
    shutil.rmtree(tmp_path / "source")
    (tmp_path / "model").rename(tmp_path / "moved")
    script = (
        f"import spacy; print([(e.text, e.kb_id_) for e in spacy.load('moved')({text!r}).ents])"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
        == f"{expected}\n"
    )


def test_a_sourced_linker_uses_its_new_pipelines_store(nlp):
    other = spacy.blank("en", vocab=nlp.vocab)
    other.add_pipe("mmrn_kb").add(
        [("b", "Yarrow", "band"), ("p", "Ivo Berg", "person"), ("t", "Yarrow", "town")]
    )
    other.add_pipe("mmrn_linker", source=nlp)
    assert links(other("Ivo Berg played a song by Yarrow.")) == [("Ivo Berg", "p"), ("Yarrow", "b")]
    assert links(other("Gus Silva left.")) == []


def test_a_linker_sourced_with_its_store_leaves_mentions_to_a_recogniser_before_it(nlp):
    trained, other = spacy.blank("en", vocab=nlp.vocab), spacy.blank("en", vocab=nlp.vocab)
    trained.add_pipe("mmrn_kb").kb = nlp.get_pipe("mmrn_kb").kb
    trained.add_pipe("mmrn_linker").from_bytes(nlp.get_pipe("mmrn_linker").to_bytes())
    other.add_pipe("ner")
    for name in trained.pipe_names:
        other.add_pipe(name, source=trained)
    assert not other.get_pipe("mmrn_linker")._detects()


def test_training_aliases_are_learned_but_not_from_an_examples_own_text(caplog):
    lines = [record("[Big G|GusSilva] met [Zed|Unlisted].")]
    nlp = build(lines, 0)
    linker, doc = nlp.get_pipe("mmrn_linker"), nlp.make_doc("Big G met Zed. Unlisted")
    finder = linker.finder()
    assert finder.kb.ids.take(finder([doc]).nodes) == ["GusSilva", "Unlisted", "Unlisted"]
    assert "'Unlisted', are not in the knowledge base" in caplog.text
    own_fold = fold_of(nlp.make_doc(lines[0]["text"]))
    assert (
        len(finder([doc], Memory(**linker.model.attrs["memory"]).recall(finder.kb, own_fold))) == 0
    )


def test_learns_from_a_documents_entities_alone():
    lines = [
        {
            "text": line["text"],
            "entities": [s["kb_id"] for s in line["spans"] if s["kb_id"] != "NIL"],
        }
        for line in TRAIN
    ]
    assert evaluate(build(lines, 50))["links_f"] > 0.85


def test_a_wrong_or_missing_knowledge_base_is_named():
    with pytest.raises(MmrnError, match="none of the ids"):
        build([record("[Paris|Q90]")], 0)
    nlp = spacy.blank("en")
    nlp.add_pipe("mmrn_linker")
    with pytest.raises(MmrnError, match="add_pipe\\('mmrn_kb'"):
        nlp.initialize(lambda: [make_example(nlp, TRAIN[0])])


def test_a_long_text_is_linked_to_its_end(nlp):
    doc = nlp("Gus Silva played a song by Elmira. " * 600 + "x" * 5000 + " Ada Novak left.")
    assert links(doc)[-1] == ("Ada Novak", "AdaNovak")
    assert len(doc.ents) == 1201


@pytest.mark.slow
def test_a_short_run_on_real_tweets_beats_the_dictionary(shared_data):
    folder = shared_data / "linking" / "neel2014"
    fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("mmrn_kb").load(folder / "kb")
    nlp.add_pipe("mmrn_linker")
    train, dev = (
        [make_example(nlp, line) for line in read_corpus(folder / f"{split}.jsonl.xz")]
        for split in ("train", "dev")
    )
    nlp.initialize(lambda: train)
    optimizer = Adam(0.005, use_averages=False)
    for _ in range(50):
        nlp.update(random.sample(train, 40), sgd=optimizer, drop=0.3)
    assert nlp.evaluate(dev)["links_overlap_f"] > 0.593
