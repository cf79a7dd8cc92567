"""The emitted SPARQL, run by pyoxigraph on the RDF export, gives exactly the search's answers."""

import random
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyoxigraph as ox
import spacy
import srsly
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_mmrn.kb import rdf
from spacy_mmrn.kb.build import from_rows
from spacy_mmrn.kb.literals import normalise
from spacy_mmrn.kb.picture import to_svg
from spacy_mmrn.kb.sparql import to_sparql
from spacy_mmrn.kb.steps import Op
from spacy_mmrn.kbqa.moves import list_moves
from spacy_mmrn.kbqa.questions import Links, Questions
from spacy_mmrn.kbqa.records import Limits, join_rows, root_frontier
from spacy_mmrn.kbqa.reporting import write_steps
from spacy_mmrn.kbqa.schema import Schema
from spacy_mmrn.kbqa.transitions import make_moves

NLP = spacy.blank("en")
LIMITS = Limits(hops=3, constraints=3, budget=10_000)
HOSTILE = [
    'a" . } DROP ALL #',
    "<http://x> . ?x ?y ?z",
    "back\\slash \\u0022 \\",
    "line\nfeed\r and\ttab",
    "'''\"\"\"",
    "</text><script>&amp;",
    "%20 ü 東京 \u2028 {}",
    "?x",
]
NUMBERS = ["-3", "0", "5", "5.0", "5.25", "2010", "1e3", "150000"]
DATES = ["2010", "2010-05", "2010-5-3", "2010-05-03T10:30:00", "2009-12-31", "2011-01-01"]
QUESTION = "a b c d e f 5 or 5.25 , -3 , 2010 , 2010-05 , 2010-05-03"
names = st.sampled_from(HOSTILE) | st.text(st.characters(codec="utf-8"), max_size=6)


def store_of(kb):
    store = ox.Store()
    store.extend(ox.Quad(*triple) for triple in rdf.triples(kb))
    return store


def run(store, sparql):
    """A query's one column. Every answer must stand once."""
    rows = [row[0] for row in store.query(sparql)]
    return Counter(normalise(t.value) if isinstance(t, ox.Literal) else t.value for t in rows)


def random_kb(words, rng):
    ids = [f"{word}|{number}" for number, word in enumerate(rng.choices(words, k=7))]
    types = [f"t{word}t".replace("|", "") for word in words[:2]]
    relations = [f"r{number}{word}r" for number, word in enumerate(rng.choices(words, k=5))]
    entities = [
        {"id": id, "name": f"n{id}" if at < 5 else "", "types": "|".join(rng.sample(types, at % 3))}
        for at, id in enumerate(ids)
    ]
    objects = [
        (ids, ""),
        (ids, ""),
        (NUMBERS, "number"),
        (DATES, "date"),
        ([f"v{word}v" for word in words], "string"),
    ]
    triples = [
        (rng.choice(ids), relation, rng.choice(values), datatype)
        for relation, (values, datatype) in zip(relations, objects, strict=True)
        for _ in range(10)
    ]
    return from_rows(entities, triples)


def random_query(questions, rng):
    """The moves of a random walk through the search space, and the nodes that it ends with."""
    graph, menu = questions.schema.graph, questions.schema.menu
    frontier, moves, path = root_frontier(np.zeros(1)), questions.first_moves(), []
    while len(moves):
        op = rng.choice(sorted(set(moves["op"].tolist())))
        path.append(moves.take([rng.choice(np.flatnonzero(moves["op"] == op))]))
        frontier = make_moves(graph, frontier, path[-1], LIMITS.budget)
        if op >= Op.COUNT:
            moves = join_rows(path)
            return moves[moves["op"] != Op.NO_TOPIC], frontier.pool.tolist()
        moves = list_moves(graph, menu, questions.clues, frontier, LIMITS)
    return [], []


def test_random_queries_on_hostile_knowledge_bases():
    used = Counter()

    @settings(max_examples=25)
    @given(st.lists(names, min_size=2, max_size=6, unique=True), st.integers(0, 2**32))
    def check(words, seed):
        rng = random.Random(seed)
        kb = random_kb(words, rng)
        schema, store = Schema(kb, NLP.vocab, []), store_of(kb)
        nodes = np.array(rng.sample(np.flatnonzero(np.isin(kb.kinds, (0, 4))).tolist(), 4))
        links = Links(np.zeros(4, int), np.arange(4), np.arange(1, 5), nodes, np.ones(4))
        questions = Questions([NLP(QUESTION)], links, schema)
        for _ in range(40):
            moves, answers = random_query(questions, rng)
            if len(moves) < 2:
                continue
            expected = [
                normalise(kb.ids[node]) if node >= kb.n_entities else rdf.node_term(kb, node).value
                for node in answers
            ]
            steps = write_steps(schema, moves)
            expected = [str(len(answers))] if steps[-1].op == Op.COUNT else expected
            assert run(store, to_sparql(steps)) == Counter(expected), to_sparql(steps)
            tags = {node.tag.split("}")[1] for node in ElementTree.fromstring(to_svg(steps)).iter()}
            assert tags <= {"svg", "title", "rect", "text", "polyline", "polygon"}
            used.update((step.op, step.dated) for step in steps if answers)

    check()
    assert {op for op, _ in used} == set(Op) - {Op.NO_TOPIC}
    assert {op for op, dated in used if dated} == {Op(op) for op in range(Op.WITHIN, Op.MOST)}


def test_a_trained_component_s_queries_and_support(shop):
    kb = shop.get_pipe("mmrn_kb").kb
    store = store_of(kb)
    facts = {
        (kb.ids[subject], kb.relation_ids[relation], kb.ids[target])
        for subject, relation, target in zip(*kb.triples(), strict=True)
    } | {(kb.ids[n], "type", kb.type_ids[t]) for n in range(len(kb)) for t in kb.types_of(n)}
    lines = srsly.read_jsonl(Path(__file__).parents[2] / "examples/shop/later_questions.jsonl")
    queries = [doc._.mmrn.query for doc in shop.pipe(line["text"] for line in lines)]
    for query in filter(None, queries):
        expected = Counter(
            id if (node := kb.node(id)) is None else rdf.node_term(kb, node).value
            for id, _ in query.answers
        )
        assert run(store, query.sparql) == expected
        for answer in query.answers:
            cited = {(s.id, relation, o.id) for s, relation, o in query.support[answer.id]}
            assert cited <= facts
            if query.steps[-1].op != Op.COUNT:
                assert any(answer.id in fact for fact in cited)
                assert query.topic is None or any(query.topic.id in fact for fact in cited)
        for other in query.alternatives:
            assert sum(run(store, other.sparql).values()) == other.n_answers
    assert sum(query is not None for query in queries) > 40
