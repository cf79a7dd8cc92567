import random

import numpy as np
import pytest

from spacy_mmrn.corpus import make_example
from spacy_mmrn.corpus.fields import parse_record
from spacy_mmrn.corpus.predictions import predict_lines
from spacy_mmrn.errors import MmrnError
from spacy_mmrn.evaluation.assessment import assess
from spacy_mmrn.evaluation.segments import window_diff

# The first word of each is its only keyword, and most turns lack it.
WORDS = {
    "food": ["dinner", "table", "menu", "soup", "waiter", "chef", "salad", "wine", "fork", "dish"],
    "travel": ["flight", "gate", "seat", "pilot", "wing", "airport", "luggage", "visa", "plane"],
    "music": ["song", "band", "drum", "guitar", "album", "choir", "piano", "tune", "stage"],
}


def dialogues(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        topics = [topic for topic in rng.sample(list(WORDS), 2) for _ in range(rng.randint(4, 6))]
        texts = (f"The {' and '.join(rng.sample(WORDS[topic], 3))}." for topic in topics)
        yield {"turns": [{"text": x, "topic": t} for x, t in zip(texts, topics, strict=True)]}


def unlabelled(dialogue):
    return {"turns": [turn["text"] for turn in dialogue["turns"]]}


@pytest.fixture(scope="module")
def keywords(tmp_path_factory):
    path = tmp_path_factory.mktemp("topics") / "keywords.csv"
    path.write_text("topic,keyword\n" + "".join(f"{k},{v[0]}\n" for k, v in WORDS.items()))
    return {"keywords": str(path)}


@pytest.fixture(scope="module", params=["max-margin", "reinforce"])
def nlp(request, train, keywords):
    records = map(unlabelled, dialogues(100))
    return train("mmrn_topics", records, 40, keywords, warm_start=25, objective=request.param)


def test_learns_from_one_keyword_a_topic(nlp):
    scores = assess(nlp, list(map(parse_record, dialogues(30, seed=1)))).scores
    assert scores["topics_accuracy"] > 0.95
    assert scores["topics_count_error"] < 0.2


def test_a_dev_set_needs_no_labels(nlp):
    scores = nlp.evaluate([make_example(nlp, unlabelled(d)) for d in dialogues(10, seed=1)])
    assert scores["topics_accuracy"] is None
    assert scores["topics_score"] > 0.9


def test_predicted_turns_replace_the_given_topics_and_can_be_trained_on(nlp):
    (dialogue,) = dialogues(1, seed=2)
    wrong = {"turns": [turn | {"topic": "wrong", "by": "A"} for turn in dialogue["turns"]]}
    (line,) = predict_lines(nlp, [parse_record(wrong)])
    assert line["turns"] == [turn | {"by": "A"} for turn in dialogue["turns"]]
    assert parse_record(line).supervision.topics == parse_record(dialogue).supervision.topics
    assert len(line["segments"]) == 2


def test_documents_are_cut_into_sentences(train, keywords):
    texts = [{"text": " ".join(unlabelled(dialogue)["turns"])} for dialogue in dialogues(100)]
    nlp = train("mmrn_topics", texts, 30, keywords)
    doc = nlp("The soup and menu and chef. " * 4 + "The drum and band and tune. " * 4)
    assert [(span.label_, len(span)) for span in doc.spans["topics"]] == [
        ("food", 28),
        ("music", 28),
    ]


def test_a_labelled_turn_overrules_its_keywords(train, keywords):
    odd = {"turns": [{"text": "The dinner song.", "topic": "travel"}]}
    nlp = train("mmrn_topics", [*map(unlabelled, dialogues(10)), *[odd] * 5], 40, keywords)
    doc = nlp("The dinner song.")
    assert doc.spans["topics"][0].label_ == "travel"


def test_it_asks_for_keywords(train):
    with pytest.raises(MmrnError, match=r"--paths\.keywords"):
        train("mmrn_topics", map(unlabelled, dialogues(2)), 0)


def test_window_diff():
    gold, late = np.array([0, 0, 0, 0, 1, 1, 1, 1]), np.array([0, 0, 0, 0, 0, 1, 1, 1])
    assert window_diff(gold, gold) == 0
    assert window_diff(gold, late) == pytest.approx(2 / 6)
