"""What users get from a trained question answerer."""

import json
import shutil

import pytest
import spacy
from spacy.tokens import Doc

from spacy_mmrn.corpus import make_example
from spacy_mmrn.errors import MmrnError
from spacy_mmrn.kb.results import RESULT_VERSION, Result


def names(doc):
    return {answer.name for answer in doc._.mmrn.answers}


def load(path, **settings):
    return spacy.load(path, config={"components": {"mmrn_kbqa": settings}})


def test_the_example_goes_from_tables_and_a_log_to_answers(shop_run):
    _, (_, _, evaluation, answer) = shop_run
    scores = dict(line.split() for line in evaluation.splitlines() if line.startswith("answers_"))
    assert float(scores["answers_f"]) > 85
    assert "Confidence: " in answer
    assert "SELECT DISTINCT ?x" in answer
    assert "| products.supplier_id | Nordvik Tools" in answer


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("Who makes the Iron Teapot?", {"Tanaka Kitchenware"}),
        ("Who makes the iron teapott?", {"Tanaka Kitchenware"}),
        ("How many products does Okafor supply?", {"4"}),
        ("Which country does the Desk Lamp come from?", {"Italy"}),
        ("Which suppliers are in Norway?", {"Nordvik Tools", "Lindqvist Design"}),
        (
            "What else does the supplier of the Clay Vase sell?",
            {"Woven Basket", "Leather Satchel", "Carved Stool"},
        ),
    ],
)
def test_whole_partial_and_misspelt_names(shop, question, answers):
    assert names(shop(question)) == answers


def test_a_comparison_takes_its_number_from_the_question(shop):
    query = shop("Which products cost more than 163.5?")._.mmrn.query
    assert query.lambda_form == "λx. type(x, 'products') ∧ products.price(x) > 163.5"
    assert all(float(facts[-1].object.id) > 163.5 for facts in query.support.values())


def test_a_query_explains_itself(shop):
    doc = shop("Which country does the Desk Lamp come from?")
    query = doc._.mmrn.query
    assert doc.text[query.topic.start : query.topic.end] == query.topic.name == "Desk Lamp"
    assert query.lambda_form == (
        "λx. ∃y1. products.supplier_id('Desk Lamp', y1) ∧ suppliers.country(y1, x)"
    )
    assert [(s.id, relation, o.id) for s, relation, o in query.support["Italy"]] == [
        ("products/020", "products.supplier_id", "suppliers/005"),
        ("suppliers/005", "suppliers.country", "Italy"),
    ]
    assert query._repr_svg_().startswith("<svg")
    confidences = [query.confidence, *(other.confidence for other in query.alternatives)]
    assert len(confidences) > 1
    assert confidences == sorted(confidences, reverse=True)
    assert all(other.answers != query.answers for other in query.alternatives)
    assert json.loads(json.dumps(doc._.mmrn.to_dict()))["query"]["sparql"] == query.sparql


def test_an_unknown_topic_is_declined_with_a_reason(shop):
    doc = shop("Who makes the Quantum Harpsichord?")
    assert doc._.mmrn.answers == []
    assert doc._.mmrn.query is None
    assert "names nothing" in doc._.mmrn.reason


def test_a_threshold_declines_and_evaluation_counts_it(shop, shop_model):
    record = {"text": "Who makes the Iron Teapot?", "answers": ["Tanaka Kitchenware"]}
    strict = load(shop_model, threshold=1.0)
    assert "under the threshold" in strict(record["text"])._.mmrn.reason
    for nlp, declined in [(shop, 0), (strict, 1)]:
        scores = nlp.evaluate([make_example(nlp, record)])
        assert (scores["answers_declined"], scores["answers_f"]) == (declined, 1 - declined)


def test_a_long_text_is_no_question_and_spoils_none(shop):
    long, short = shop.pipe(["price " * 500, "Who makes the Iron Teapot?"])
    assert "too many for a question" in long._.mmrn.reason
    assert names(short) == {"Tanaka Kitchenware"}


@pytest.mark.parametrize(
    "text",
    ["?", "9" * 5000, "1e999 -0 2020-13-45 0000 1,00", "\x00 \U0001f600", "é " * 61 + "Acme"],
)
def test_odd_texts_get_an_answer_or_a_reason(shop, text):
    doc = shop(text)
    assert bool(doc._.mmrn.answers) != bool(doc._.mmrn.reason)
    assert Doc(shop.vocab).from_bytes(doc.to_bytes())._.mmrn.to_dict() == doc._.mmrn.to_dict()


def test_added_facts_are_answered_without_retraining_and_survive_saving(shop_model, tmp_path):
    nlp = spacy.load(shop_model)
    assert not nlp("Who makes the Quantum Harpsichord?")._.mmrn.answers
    nlp.get_pipe("mmrn_kb").add(
        entities=[("products/099", "Quantum Harpsichord", "products")],
        triples=[("products/099", "products.supplier_id", "suppliers/005")],
    )
    assert names(nlp("Who makes the Quantum Harpsichord?")) == {"Bellini Lighting"}
    nlp.to_disk(tmp_path / "saved")
    moved = spacy.load(shutil.move(tmp_path / "saved", tmp_path / "moved"))
    assert names(moved("Who makes the Quantum Harpsichord?")) == {"Bellini Lighting"}


def test_a_hub_past_the_budget_is_answered_in_full(shop_model):
    nlp = load(shop_model, budget=1000)
    items = [f"products/x{number}" for number in range(100_000)]
    nlp.get_pipe("mmrn_kb").add(
        entities=[(item, item.replace("/", ""), "products") for item in items],
        triples=[(item, "products.supplier_id", "suppliers/005") for item in items],
    )
    hub, other = nlp.pipe(["What does Bellini Lighting sell?", "What does Nordvik Tools sell?"])
    assert {answer.id for answer in hub._.mmrn.answers} > set(items)
    assert not hub._.mmrn.query.cut_short
    assert (len(other._.mmrn.answers), other._.mmrn.query.cut_short) == (5, False)


def test_answers_of_a_newer_version_are_refused():
    with pytest.raises(MmrnError, match="newer"):
        Result(json.dumps({"version": RESULT_VERSION + 1}))


def test_ask_reads_questions_until_the_input_ends(run_spacy, shop_model, tmp_path):
    lines = "Who makes the Iron Teapot?\n\nWho makes the Quantum Harpsichord?\n"
    result = run_spacy("mmrn", "ask", shop_model, "--svg", tmp_path / "query.svg", input=lines)
    assert result.output.startswith("Tanaka Kitchenware (suppliers/003)\n")
    assert "No answer. The question names nothing" in result.output
    assert "Iron Teapot" in (tmp_path / "query.svg").read_text("utf-8")
    result = run_spacy("mmrn", "ask", shop_model, "--json", input=lines)
    assert [len(json.loads(line)["answers"]) for line in result.output.splitlines()] == [1, 0]


def test_ask_needs_a_question_answerer(run_spacy, tmp_path):
    spacy.blank("en").to_disk(tmp_path)
    result = run_spacy("mmrn", "ask", tmp_path, "Why?")
    assert result.exit_code == 1
    assert "no mmrn_kbqa" in result.output
