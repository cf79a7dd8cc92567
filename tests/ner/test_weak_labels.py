import random
from collections import Counter

import numpy as np
import pytest
import spacy

from spacy_mmrn.corpus import make_example
from spacy_mmrn.corpus.examples import has_verdicts
from spacy_mmrn.corpus.names import marked_share
from spacy_mmrn.errors import MmrnError
from spacy_mmrn.evaluation.estimates import estimate_entity_f
from spacy_mmrn.learning import feedback_reward
from spacy_mmrn.ner import guesses
from spacy_mmrn.ner.rehearsal import Rehearsal

TEXT = "Yesterday Marlo Dunes met Tobin near Kalder ."


def as_mentions(record):
    text = record["text"]
    names = [{"text": text[s["start"] : s["end"]], "label": s["label"]} for s in record["spans"]]
    return {"text": text, "mentions": names}


def found(nlp):
    return [(entity.text, entity.label_) for entity in nlp(TEXT).ents]


def test_learns_from_names_without_offsets(world):
    nlp = world.train(list(map(as_mentions, world.records(200))))
    test = world.records(100, seed=1)
    by_spans, by_names = (world.scores(nlp, lines) for lines in (test, map(as_mentions, test)))
    assert by_spans["ents_f"] == by_names["ents_f"] == by_names["ents_score"] > 0.9


def test_a_name_with_two_labels_may_have_either(nlp):
    def loss(*labels):
        names = [("Marlo Dunes", "PER"), ("Kalder", "LOC"), *(("Tobin", x) for x in labels)]
        line = {"text": TEXT, "mentions": [{"text": text, "label": x} for text, x in names]}
        nlp.get_pipe("mmrn_ner").augmenter = None
        return nlp.update([make_example(nlp, line)], sgd=False)["mmrn_ner"]

    nlp.get_pipe("mmrn_ner").add_label("ORG")
    assert loss("LOC", "PER") < 1 < loss("LOC", "ORG")


def test_a_rejection_removes_that_entity_and_no_other(nlp, world):
    before = found(nlp)
    rejected = {"start": 26, "end": 31, "label": "PER", "answer": "reject"}
    assert ("Tobin", "PER") in before
    world.train([{"text": TEXT, "spans": [rejected]}, *world.records(7, seed=3)], nlp, steps=30)
    assert ("Tobin", "PER") not in found(nlp)
    assert ("Kalder", "LOC") in found(nlp)


def test_verdicts_leave_the_entities_that_nobody_was_asked_about(load, world):
    def judge(record):
        last = len(record["text"])
        wrong = {"start": last - 1, "end": last, "label": "PER", "answer": "reject"}
        people = [s | {"answer": "accept"} for s in record["spans"] if s["label"] == "PER"]
        return record | {"spans": [*people, wrong] if last % 2 else people, "partial": True}

    nlp, records = load(), list(map(judge, world.records(100, seed=2)))
    assert has_verdicts(make_example(nlp, record) for record in records)
    nlp.get_pipe("mmrn_ner").cfg |= {"updates": guesses.TRUSTED, "verdicts": True}
    scores = world.scores(world.train(records, nlp, steps=60), world.records(100, seed=1))
    assert scores["ents_per_type"]["LOC"]["r"] > 0.7


def test_few_complete_examples_are_repeated_among_partial_ones():
    nlp, rehearse, rng = spacy.blank("en"), Rehearsal(), np.random.default_rng(0)
    complete, partial = (
        make_example(nlp, {"text": TEXT, "spans": [], "partial": flag}) for flag in (False, True)
    )
    assert rehearse([partial] * 4, rng) == [partial] * 4
    assert rehearse([complete], rng) == [complete]
    assert rehearse([partial] * 10, rng) == [partial] * 10 + [complete] * 4


def test_a_rejection_costs_nothing_to_a_longer_entity_with_the_same_start(nlp):
    line = {"text": TEXT, "answer": "reject", "spans": [{"start": 10, "end": 25, "label": "PER"}]}
    assert ("Marlo Dunes", "PER") in found(nlp)
    assert nlp.update([make_example(nlp, line)], sgd=False)["mmrn_ner"] < 0.5


def test_a_mature_model_keeps_the_entities_that_partial_lines_leave_out(load, world):
    records = [
        r | {"spans": [s for s in r["spans"] if s["label"] == "PER"], "partial": True}
        for r in world.records(100, seed=2)
    ]

    def recall_of_places(updates):
        nlp = load()
        nlp.get_pipe("mmrn_ner").cfg["updates"] = updates
        scores = world.scores(world.train(records, nlp, steps=60), world.records(100, seed=1))
        return scores["ents_per_type"]["LOC"]["r"]

    assert recall_of_places(0) + 0.4 < recall_of_places(guesses.TRUSTED)


@pytest.mark.parametrize("share", [0.1, 0.3, 0.6])
def test_the_marked_share_is_estimated(share):
    rng, nlp = random.Random(0), spacy.blank("en")
    lines = [
        {
            "text": f"Ada{rng.randrange(40)} ran".ljust(9),
            "spans": [],
            "partial": True,
        }
        for _ in range(2000)
    ]
    for line in rng.sample(lines, round(share * len(lines))):
        line["spans"] = [{"start": 0, "end": line["text"].index(" ")}]
    estimate = guesses.estimate_marked_share(make_example(nlp, line) for line in lines)
    assert estimate == pytest.approx(share, abs=0.03)


def test_a_list_or_too_few_names_give_no_estimate():
    assert marked_share(Counter(a=20, b=5), Counter(a=20, b=5)) is None
    assert marked_share(Counter(a=2), Counter(a=9)) is None


def test_a_partial_dev_set_does_not_favour_predicting_everything():
    nlp, rng = spacy.blank("en"), np.random.default_rng(0)
    marks = rng.random(600) < 0.3

    def estimate(*words):
        examples = []
        for number, marked in enumerate(marks):
            spans = [{"start": 0, "end": 4, "label": "PER"}] * int(marked)
            line = {"text": f"Ada{number % 9} ran far", "spans": spans, "partial": True}
            doc = (example := make_example(nlp, line)).predicted
            doc.ents = [spacy.tokens.Span(doc, word, word + 1, "PER") for word in words]
            examples.append(example)
        return estimate_entity_f(examples)

    assert estimate(0) > 0.95
    assert estimate(0, 1, 2) == pytest.approx(0.5, abs=0.05)


def test_feedback_mixes_with_spans_and_scores_the_dev_set(world):
    @feedback_reward("people")
    def people(entities, feedback):
        return -abs(sum(entity.label_ == "PER" for entity in entities) - feedback)

    counted = [
        {"text": r["text"], "feedback": sum(s["label"] == "PER" for s in r["spans"])}
        for r in world.records(60, seed=2)
    ]
    nlp = world.blank(reward="people")
    world.train(world.records(60) + counted, nlp, steps=120)
    assert world.scores(nlp, world.records(50, seed=1))["ents_f"] > 0.9
    assert world.scores(nlp, counted)["ents_score"] > -0.2
    assert world.scores(nlp, [{"text": TEXT, "feedback": 9}])["ents_score"] <= -6


@pytest.mark.parametrize("value", [None, float("nan"), "1"])
def test_a_reward_that_is_no_number_is_named(world, value):
    @feedback_reward("broken")
    def broken(entities, feedback):
        return value

    with pytest.raises(MmrnError, match="broken returned"):
        world.train([{"text": TEXT, "feedback": 0}], world.blank(reward="broken"), steps=1)
