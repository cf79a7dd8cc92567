"""The search against a plain enumeration of queries that shares no code with it."""

import itertools
import math
import random

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from spacy_mmrn.corpus import make_example
from spacy_mmrn.kb.steps import Op
from spacy_mmrn.kbqa.choice import SymbolTable
from spacy_mmrn.kbqa.features import ARGUMENT, SORTS
from spacy_mmrn.kbqa.questions import Questions
from spacy_mmrn.kbqa.scoring import BatchScorer
from spacy_mmrn.kbqa.space import Beam, QuerySpace
from spacy_mmrn.learning import set_f1

PEOPLE = ["anna", "boris", "chloe", "dmitri", "elena", "farid"]
TEXT = "anna over 30"
EVERYTHING = Beam(width=10**6, queries=10**6, margin=math.inf)


def make_world(seed):
    rng = random.Random(seed)
    types = {person: rng.choice(["cook", "poet"]) for person in PEOPLE}
    triples = {(rng.choice(PEOPLE), r, rng.choice(PEOPLE)) for r in ["likes", "taught"] * 4}
    triples |= {("anna", "likes", "boris")} | {(p, "age", rng.choice([20, 30, 40])) for p in PEOPLE}
    return types, sorted(triples, key=str)


def enumerate_answers(types, triples):
    """The answers of every query of two hops and one constraint at most, from anna or a type."""

    def step(nodes, relation, backward=False):
        pairs = ((o, s) if backward else (s, o) for s, r, o in triples if r == relation)
        return frozenset(far for near, far in pairs if near in nodes)

    def constrained(nodes):
        ages = {node: age for node in nodes for age in step({node}, "age")}
        yield from (frozenset(n for n in nodes if types.get(n) == t) for t in ("cook", "poet"))
        for test in (30).__eq__, (30).__lt__, (30).__le__, (30).__gt__, (30).__ge__:
            yield frozenset(node for node, age in ages.items() if test(age))
        for extreme in (max, min) if ages else ():
            yield frozenset(node for node in ages if ages[node] == extreme(ages.values()))

    def explore(nodes, topic, hops, is_constrained):
        if hops or not topic:
            yield nodes
        for fewer in () if is_constrained else constrained(nodes):
            yield from explore(fewer, topic, hops, True)
        for relation, backward in itertools.product(["likes", "taught", "age"], [False, True]):
            reached = step(nodes, relation, backward)
            for following in {reached, reached - {topic}} if hops < 2 else ():
                yield from explore(following, topic, hops + 1, is_constrained)

    found = set(explore(frozenset(["anna"]), "anna", 0, False))
    for kind in set(types.values()):
        found |= set(explore(frozenset(p for p in PEOPLE if types[p] == kind), None, 0, False))
    return {frozenset(map(str, nodes)) for nodes in found if nodes}


def build(train, seed, **settings):
    types, triples = make_world(seed)
    entities = [{"id": person, "name": person, "types": kind} for person, kind in types.items()]
    records = [{"text": TEXT, "answers": ["boris"]}]
    settings = {"max_hops": 2, "max_constraints": 1} | settings
    nlp = train(records, steps=0, entities=entities, triples=triples, **settings)
    return nlp, enumerate_answers(types, triples)


def search(nlp, texts, beam):
    answerer = nlp.get_pipe("mmrn_kbqa")
    docs, network = [nlp.make_doc(text) for text in texts], answerer.shim.averaged
    with torch.inference_mode():
        found, tokens = answerer.bound.topics.find(docs), answerer.encode(docs)
        questions = Questions(docs, found.links, answerer.bound.schema)
        scorer = BatchScorer(network, questions, tokens, found.score(network, tokens, nlp.vocab))
        return QuerySpace(scorer, answerer.limits).search(beam)


def scored(queries, item):
    """Each of a question's queries, with its log-probability and its score."""
    keys, paths = queries.moves["key"], queries.paths
    return {
        tuple(keys[paths[path]]): (queries.step_scores[path].item(), paths.scores[path])
        for path in np.flatnonzero(paths.items == item)
    }


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_finds_the_answers_of_every_query(train, seed):
    nlp, expected = build(train, seed)
    kb, queries = nlp.get_pipe("mmrn_kb").kb, search(nlp, [TEXT], EVERYTHING)
    found = set()
    for path, ending in enumerate(queries.last_moves):
        ops = set(queries.moves["op"][queries.paths[path]].tolist())
        # The enumeration has no counts and no second entities.
        if not ops & {Op.COUNT, Op.MOST, Op.FEWEST, Op.HAS}:
            by_entity = queries.moves.take(queries.paths[path])
            if (by_entity["argument"][np.isin(by_entity["op"], (Op.ABOVE, Op.BELOW))] < 0).all():
                found.add(frozenset(answer.id for answer in queries.answers(kb, ending)))
    assert found - {frozenset()} == expected
    assert queries.step_scores.exp().sum().item() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("seed", range(2))
def test_a_beam_in_a_batch_gives_the_best_of_all_queries(train, seed):
    nlp, _ = build(train, seed)
    everything = scored(search(nlp, [TEXT], EVERYTHING), 0)
    best = sorted(everything.values(), reverse=True)[:5]
    found = scored(search(nlp, ["who is the oldest cook here ?", TEXT], Beam(10**6, 5, 9.0)), 1)
    assert np.allclose(sorted(found.values(), reverse=True), best, atol=1e-4)
    for query, scores in scored(search(nlp, [TEXT], Beam(2, 5, 9.0)), 0).items():
        assert scores == pytest.approx(everything[query], abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_the_guided_search_reaches_the_best_reward(train, seed):
    nlp, answer_sets = build(train, seed)
    golds = [*itertools.combinations(PEOPLE, 1), *itertools.combinations(PEOPLE, 3)]
    examples = [make_example(nlp, {"text": TEXT, "answers": list(gold)}) for gold in golds]
    kb, queries = nlp.get_pipe("mmrn_kb").kb, search(nlp, [TEXT], EVERYTHING)
    answer_sets |= {frozenset(a.id for a in queries.answers(kb, e)) for e in queries.last_moves}
    expected = [max(set_f1(answers, set(gold)) for answers in answer_sets) for gold in golds]
    assert nlp.get_pipe("mmrn_kbqa").best_rewards(examples) == pytest.approx(expected)


def test_the_fused_scores_and_gradients_are_torch_s():
    rng, states = np.random.default_rng(0), np.array([0, 0, 0, 1, 2, 2])
    roles, weights, words = inputs = [
        torch.tensor(rng.normal(size=shape), dtype=torch.float32, requires_grad=True)
        for shape in [(3, 4, 5), (3, SORTS + 2), (6, 5)]
    ]
    mixture = rng.random((4, 6), np.float32) * np.float32([[0], [1], [1], [1]])
    slots = np.column_stack([states, *(rng.integers(n, size=6) for n in (3, SORTS, 4, 4))])
    features, looked_up = rng.random((6, 2), np.float32), np.array([[1, 3], [1, 2]])

    symbols = torch.tensor(mixture) @ words
    _, role, sort, relation, argument = slots.T
    logits = (
        (roles[states, role] * symbols[relation]).sum(1)
        + (roles[states, ARGUMENT] * symbols[argument]).sum(1)
        + (weights[states, SORTS:] * torch.tensor(features)).sum(1)
        + weights[states, sort]
    )
    plain = torch.cat([part.log_softmax(0) for part in logits.split([3, 1, 2])])
    table = SymbolTable(words, csr_array(mixture))
    fused = table.log_probabilities(roles, weights, slots, features)
    torch.testing.assert_close(fused, plain)
    losses = [
        (scores * torch.arange(6)).sum() + rows.square().sum()
        for scores, rows in [(fused, table.look_up(looked_up)), (plain, symbols[looked_up])]
    ]
    gradients = [torch.autograd.grad(loss, inputs) for loss in losses]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
