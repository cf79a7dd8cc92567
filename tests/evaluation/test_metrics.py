import random

import numpy as np
import pytest
import spacy
from seqeval.metrics import classification_report
from sklearn.metrics import roc_auc_score
from spacy.tokens import Doc
from spacy.training import Example

from spacy_mmrn import extension
from spacy_mmrn.corpus import make_example
from spacy_mmrn.corpus.fields import parse_record, with_answer_sets
from spacy_mmrn.evaluation.metrics import (
    auroc,
    calibration_error,
    score_answers,
    score_entities,
    score_links,
)
from spacy_mmrn.kb.results import store_result

NLP = spacy.blank("en")
TEXT = "a b c d e f"


def example(gold, predicted, **fields):
    """Spans are (start, end, label, kb_id), by characters."""
    keys = ("start", "end", "label", "kb_id")
    spans = gold and [dict(zip(keys, span, strict=False)) for span in gold]
    made = make_example(NLP, {"text": TEXT, "spans": spans, **fields})
    made.predicted.ents = [made.predicted.char_span(*span) for span in predicted]
    return made


def links(*spans):
    return [(start, end, "X", kb_id) for start, end, kb_id in spans]


def prf(scores, prefix):
    return tuple(scores[f"{prefix}_{key}"] for key in "prf")


def random_tags(rng, length):
    tags = ["O"]
    while len(tags) <= length:
        tags.append(rng.choice(["O", "B-A", "B-B", tags[-1].replace("B-", "I-")]))
    return tags[1:]


def test_entity_scores_equal_seqevals():
    rng = random.Random(0)
    gold, predicted = ([random_tags(rng, 6) for _ in range(200)] for _ in range(2))
    examples = [
        Example(*(Doc(NLP.vocab, TEXT.split(), ents=tags) for tags in pair))
        for pair in zip(predicted, gold, strict=True)
    ]
    scores, report = (
        score_entities(examples),
        classification_report(gold, predicted, output_dict=True),
    )
    ours = {
        **scores["ents_per_type"],
        "micro avg": dict(zip("prf", prf(scores, "ents"), strict=True)),
    }
    for label in ("A", "B", "micro avg"):
        expected = [report[label][key] for key in ("precision", "recall", "f1-score")]
        assert list(ours[label].values()) == pytest.approx(expected)
        assert 0 < expected[2] < 1


def test_unknown_words_are_not_judged():
    gold, predicted = [(0, 1, "A"), (4, 7, "A")], [(0, 1, "A"), (4, 5, "A"), (10, 11, "A")]
    assert score_entities([example(gold, predicted)])["ents_p"] == pytest.approx(1 / 3)
    assert score_entities([example(gold, predicted, partial=True)])["ents_p"] == 0.5
    assert score_entities([example(None, predicted)])["ents_f"] is None


def test_a_span_off_token_boundaries_is_a_miss():
    missed = make_example(NLP, {"text": "Adam", "spans": [{"start": 0, "end": 3, "label": "A"}]})
    assert score_entities([missed, example([(0, 1, "A")], [(0, 1, "A")])])["ents_r"] == 0.5


def test_docs_that_differ_in_white_space_are_aligned():
    predicted = NLP("Hi, Ada!")
    predicted.ents = [predicted.char_span(4, 7, "A")]
    reference = Doc(NLP.vocab, ["Hi", ",", "Ada", "!"], ents=["O", "O", "B-A", "O"])
    assert score_entities([Example(predicted, reference)])["ents_f"] == 1


def test_missed_and_invented_links_count():
    case = example(links((0, 1, "Q1"), (2, 3, "Q2")), links((0, 1, "Q1"), (10, 11, "Q3")))
    assert prf(score_links([case]), "links") == (0.5, 0.5, 0.5)


def test_overlap_matches_one_to_one():
    case = example(
        links((0, 3, "Q1"), (6, 9, "Q2")), links((0, 1, "Q1"), (2, 3, "Q1"), (8, 11, "Q9"))
    )
    scores = score_links([case])
    assert scores["links_f"] == 0
    assert prf(scores, "links_overlap") == pytest.approx((1 / 3, 0.5, 0.4))


def test_nil_is_no_link_and_a_span_without_an_id_is_unknown():
    gold = links((0, 1, "Q1"), (2, 3, "NIL"), (4, 5, "NIL"), (6, 7, None))
    predicted = links((0, 1, "Q1"), (2, 3, "NIL"), (4, 5, "Q2"), (6, 7, "Q3"), (8, 9, "Q4"))
    assert prf(score_links([example(gold, predicted)]), "links")[:2] == (1 / 3, 1)
    assert prf(score_links([example(gold, predicted, partial=True)]), "links")[:2] == (0.5, 1)
    assert score_links([example([(0, 1, "A")], predicted)])["links_f"] is None


def question(gold, predicted, prepare=lambda record: record, **fields):
    made = make_example(NLP, prepare(parse_record({"text": "who", "answers": gold, **fields})))
    query = {"answers": [[answer, answer] for answer in predicted]} if predicted else None
    extension.store(made.predicted, extension.QUESTION, store_result(query, None))
    return made


def keys(answer):
    return {"Paris": ["Q90", "Q830"]}.get(answer, [answer])


@pytest.mark.parametrize(
    ("gold", "predicted", "f", "hit"),
    [
        (["a", "b"], ["c", "a", "a"], 0.5, 0),
        (["a", "b", "c", "d"], ["a", "x", "y"], 2 / 7, 1),
        (["Paris"], ["Q830"], 1, 1),
        (["a"], [], 0, 0),
        ([], ["a"], 0, 0),
        ([], [], 1, 1),
    ],
)
def test_answers(gold, predicted, f, hit):
    scores = score_answers([question(gold, predicted), question(None, ["a"])], keys)
    assert (scores["answers_f"], scores["answers_hits1"]) == pytest.approx((f, hit))
    assert scores["answers_declined"] == (not predicted)


def test_other_answer_sets_count_only_in_final_scoring():
    meta = {"answer_sets": [["a"], ["b"]]}
    assert score_answers([question(["a"], ["b"], meta=meta)], keys)["answers_f"] == 0
    assert (
        score_answers([question(["a"], ["b"], with_answer_sets, meta=meta)], keys)["answers_f"] == 1
    )


def test_calibration_error_by_hand():
    error = calibration_error([0.9, 1.0, 0.95, 0.2], [True, False, True, False])
    assert error == pytest.approx((3 * (0.95 - 2 / 3) + 0.2) / 4)
    assert calibration_error([], []) is None


def test_auroc_equals_scikit_learns():
    rng = np.random.default_rng(0)
    confidences = rng.random(300).round(1)
    correct = rng.random(300) < confidences
    assert auroc(confidences, correct) == pytest.approx(roc_auc_score(correct, confidences))
    assert auroc([0.5], [True]) is None
