"""What is learned from rewards, and what training says about its data."""

import logging
from pathlib import Path

import numpy as np
import pytest
import spacy
import torch
from thinc.api import Adam, Config

from spacy_mmrn.corpus import make_example, read_corpus
from spacy_mmrn.errors import MmrnError
from spacy_mmrn.kb.build import from_rows
from spacy_mmrn.learning import Reward, rewards
from spacy_mmrn.learning.softmax_margin import SoftmaxMargin
from spacy_mmrn.search import Paths

CONFIGS = Path(__file__).parents[2] / "configs"
PAIRS = [("Ann", "Bob"), ("Cleo", "Dev"), ("Eva", "Finn"), ("Gus", "Hana"), ("Ivo", "Jill")]
CAST = [(f"Film {a}{b}", "stars", actor) for a, b in PAIRS for actor in (a, b)]
BIRTHS = [
    (a, relation, value)
    for at, (a, _) in enumerate(PAIRS)
    for relation, value in [("p1", f"195{at}-03-07"), ("p2", at + 15), ("p3", f"town {at}?")]
]


def ids(doc):
    return {answer.id for answer in doc._.mmrn.answers}


def best_rewards(nlp, records):
    examples = [make_example(nlp, record) for record in records]
    return nlp.get_pipe("mmrn_kbqa").best_rewards(examples)


@pytest.mark.parametrize("returns", [False, True])
def test_whether_a_path_returns_to_its_topic_is_learned(train, returns):
    records = [{"text": f"who acts with {a}", "answers": [b, a][: 1 + returns]} for a, b in PAIRS]
    nlp = train(records[:-1], triples=CAST)
    assert ids(nlp(records[-1]["text"])) == set(records[-1]["answers"])


def test_relation_names_need_mean_nothing_and_values_match_in_any_spelling(train):
    records = [
        {"text": f"{words} {a}", "answers": [answer]}
        for at, (a, _) in enumerate(PAIRS)
        for words, answer in [
            ("birthday of", f"195{at}-3-7"),
            ("shoe size of", f"{at + 15}.0"),
            ("home of", f"town {at}?"),
        ]
    ]
    nlp = train(records[:-3], triples=BIRTHS)
    assert best_rewards(nlp, records) == [1] * len(records)
    assert nlp.evaluate([make_example(nlp, r) for r in records[-3:]])["answers_f"] == 1
    assert ids(nlp("birthday of Ivo")) == {"1954-03-07"}


def test_the_paper_s_example_through_a_mediator(train):
    actors = ["Chabert", "MacFarlane", "Borstein", "Green", "Viener", "Sulkin"]
    roles = ["Meg Griffin", "Peter Griffin", "Lois Griffin", "Chris Griffin", "Bruce", "Jesus"]
    entities = [(name, name) for name in ["Family Guy", *actors, *roles]]
    entities += [(f"m{at}", "") for at in range(6)]
    triples = [
        triple
        for at, (actor, role) in enumerate(zip(actors, roles, strict=True))
        for triple in [
            ("Family Guy", "cast", f"m{at}"),
            (f"m{at}", "actor", actor),
            (f"m{at}", "character", role),
        ]
    ]
    unconstrained = {"text": "who is in Family Guy", "answers": ["Chabert"]}
    nlp = train([unconstrained], steps=0, entities=entities, triples=triples)
    assert best_rewards(nlp, [unconstrained]) == pytest.approx([2 / 7])
    graph = {"topic": "Family Guy", "chain": ["cast", "actor"]}
    records = [
        {
            "text": f"who played {role.split()[0]} in Family Guy",
            "graph": graph | {"constraints": [{"node": 0, "relation": "character", "value": role}]},
        }
        for role in roles[1:]
    ]
    nlp = train(records, entities=entities, triples=triples)
    assert nlp("who played Meg in Family Guy")._.mmrn.query.lambda_form == (
        "λx. ∃y1. cast('Family Guy', y1) ∧ character(y1, 'Meg Griffin') ∧ actor(y1, x)"
    )


@pytest.mark.parametrize("meant", ["wrote", "directed"])
def test_a_gold_graph_settles_what_answers_cannot(train, meant):
    triples = [(a, relation, b) for a, b in PAIRS for relation in ("wrote", "directed")]
    records = [{"text": f"work of {a}", "answers": [b]} for a, b in PAIRS[:-1]]
    records[0]["graph"] = {"topic": "Ann", "chain": [meant]}
    query = train(records, triples=triples)("work of Ivo")._.mmrn.query
    assert query.lambda_form == f"λx. {meant}('Ivo', x)"


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ({"chain": ["p1"]}, "`topic` or a `type`"),
        ({"topic": "Zed"}, "'Zed' is not in the knowledge base"),
        ({"topic": "Ann", "chain": ["p9"]}, "no relation 'p9'"),
        ({"topic": "Ann", "chain": "p1"}, "are lists"),
        ({"topic": "Ann", "chain": ["p1"] * 99}, "at most"),
        ({"topic": "Ann", "constraints": [{"node": 3}]}, "`node` is from"),
        ({"topic": "Ann", "constraints": [{"relation": "p3", "operator": "max"}]}, "no numbers"),
        ({"topic": "Ann", "constraints": [{"relation": "p1", "value": "soon"}]}, "is no date"),
        ({"topic": "Ann", "constraints": [{"relation": "p1", "operator": "~"}]}, "is one of"),
    ],
)
def test_a_bad_graph_is_named(train, graph, message):
    with pytest.raises(MmrnError, match=f"'about Ann'.*{message}"):
        train([{"text": "about Ann", "graph": graph}], triples=BIRTHS)


def test_a_word_for_a_threshold_is_learned(train):
    sizes = {"Avia": [3, 20, 60, 80], "Bron": [48, 53, 70, 5], "Cato": [9, 30, 90, 55]}
    sizes |= {"Dorn": [1, 40, 65, 99], "Esk": [44, 58, 12, 75]}
    triples = [
        triple
        for land, towns in sizes.items()
        for size in towns
        for triple in [(f"t{size}", "in", land), (f"t{size}", "people", size)]
    ]
    records = [
        {"text": f"{word} towns in {land}", "answers": [f"t{n}" for n in towns if n > least]}
        for land, towns in sizes.items()
        for word, least in [("major", 50), ("all", 0)]
    ]
    nlp = train(records[:-2], triples=triples)
    assert nlp.get_pipe("mmrn_kbqa").cfg["thresholds"] == [["people", "ABOVE", 50]]
    assert [ids(nlp(r["text"])) for r in records[-2:]] == [set(r["answers"]) for r in records[-2:]]


def test_partial_answers_forgive_extra_ones(train):
    record = {"text": "who is in Film AnnBob", "answers": ["Ann"]}
    nlp = train([record], steps=0, triples=CAST)
    complete, partial = best_rewards(nlp, [record, record | {"partial": True}])
    assert complete == pytest.approx(2 / 3)
    assert partial > 0.9


def test_training_counts_unanswerable_questions_and_stops_if_most_are(train, caplog):
    good = [{"text": f"who acts with {a}", "answers": [b]} for a, b in PAIRS[:2]]
    bad = {"text": "who acts with Zed", "answers": ["Yann"]}
    with caplog.at_level(logging.WARNING, "spacy"):
        train([*good, bad], steps=1, triples=CAST)
    assert "1 of 3 training questions, such as 'who acts with Zed'" in caplog.text
    with pytest.raises(MmrnError, match=r"2 of 3 training questions.*right knowledge base"):
        train([good[0], bad, bad], triples=CAST)


def test_a_user_s_reward_needs_no_answers(train):
    @rewards.register("tests.short-answers")
    def short_answers(batch):
        def judge(paths):
            wanted = [batch.examples[item].text.startswith("size") for item in paths.items]
            found = [len(a) == 1 and len(a[0].name) == 2 for a in batch.analyses(paths)]
            return 3.0 * (np.array(wanted) & found)

        return Reward(delayed=judge)

    records = [{"text": f"size of {a}"} for a, _ in PAIRS[:-1]]
    assert ids(train(records, triples=BIRTHS, reward="tests.short-answers")("size of Ivo")) == {
        "19"
    }


def test_the_paper_s_hinge_learns_too(train):
    records = [{"text": f"who acts with {a}", "answers": [b]} for a, b in PAIRS]
    assert ids(train(records[:-1], triples=CAST, objective="max-margin")(records[-1]["text"])) == {
        "Jill"
    }


def test_softmax_margin_by_hand():
    scores = torch.tensor([1.0, 2.0, 0.0])
    paths = Paths(
        *map(np.array, ([0, 0, 0], [0, 1, 2, 3], [0, 1, 2], scores.tolist(), [1, 0, 1.0]))
    )

    class Problem:
        def search(self, *, score_weight, reward_weight, k):
            return paths.top(k, score_weight=score_weight, reward_weight=reward_weight)

        def score(self, found):
            return scores[found.actions]

    expected = np.log(np.exp([1, 2 + 1, 0]).sum()) - np.log(np.exp([1, 2 - 4, 0]).sum())
    assert SoftmaxMargin(sharpness=4)(Problem()).item() == pytest.approx(expected)


def test_the_pipeline_variant_starts_from_linked_entities():
    nlp = spacy.blank("en")
    nlp.add_pipe("mmrn_kb").kb = from_rows(triples=CAST)
    nlp.add_pipe("mmrn_kbqa", config={"topics": "ents", "model": {"hidden_width": 32}})
    examples = [make_example(nlp, {"text": "who acts with her", "answers": [b]}) for _, b in PAIRS]
    nlp.initialize(lambda: examples)
    for example, (a, _) in zip(examples, PAIRS, strict=True):
        example.predicted.ents = [spacy.tokens.Span(example.predicted, 3, 4, "PER", kb_id=a)]
    answerer, optimizer = nlp.get_pipe("mmrn_kbqa"), Adam(0.01, use_averages=False)
    for _ in range(25):
        answerer.update(examples[:-1], sgd=optimizer)
    assert ids(answerer(examples[-1].predicted)) == {"Jill"}
    assert not nlp("who acts with Ivo")._.mmrn.answers


def test_it_starts_from_a_linker_of_the_shipped_config(tmp_path):
    def pipeline(name, record, **settings):
        nlp = spacy.blank("en")
        nlp.add_pipe("mmrn_kb").kb = from_rows(triples=CAST)
        config = Config().from_disk(CONFIGS / f"{name}.cfg")["components"][f"mmrn_{name}"]
        component = nlp.add_pipe(config.pop("factory"), config=config)
        component.initialize(lambda: [make_example(nlp, record)], nlp=nlp, **settings)
        return nlp, component

    span = {"start": 0, "end": 3, "kb_id": "Ann"}
    nlp, linker = pipeline("linker", {"text": "Ann", "spans": [span]})
    nlp.to_disk(tmp_path)
    question = {"text": "who acts with Ann", "answers": ["Bob"]}
    _, answerer = pipeline("kbqa", question, linker=tmp_path)
    docs = [nlp.make_doc("who acts with Ann")]
    torch.testing.assert_close(answerer.encode(docs), linker.encode(docs))
    torch.testing.assert_close(
        answerer.shim.averaged.linker.state_dict(), linker.shim.averaged.scorer.state_dict()
    )
    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(MmrnError, match="no mmrn_linker"):
        pipeline("kbqa", question, linker=tmp_path)


@pytest.mark.parametrize(
    "setting", [{"beam_width": 0}, {"max_hops": 9}, {"budget": 0}, {"topics": "gold"}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(MmrnError, match=next(iter(setting))):
        spacy.blank("en").add_pipe("mmrn_kbqa", config=setting)


@pytest.mark.slow
def test_a_short_run_on_pathquestion(shared_data):
    folder, nlp = shared_data / "kbqa/pathquestion/pq-2h", spacy.blank("en")
    nlp.add_pipe("mmrn_kb").load(folder / "kb")
    nlp.add_pipe("mmrn_kbqa")
    train, dev = (
        [make_example(nlp, record) for record in read_corpus(folder / f"{split}.jsonl.xz")]
        for split in ("train", "dev")
    )
    spacy.util.fix_random_seed(0)
    nlp.initialize(lambda: train)
    optimizer = Adam(0.003, use_averages=False)
    for step in range(60):
        nlp.update(train[step::60], sgd=optimizer)
    assert nlp.evaluate(dev)["answers_f"] > 0.75
