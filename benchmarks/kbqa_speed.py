"""A whole WebQSP question (link, search, execute), beside pyoxigraph listing a topic's chains.

The store then runs the emitted SPARQL of the same questions, which must give the same answers.
"""

import random
from pathlib import Path

import pyoxigraph as ox
import spacy

from spacy_mmrn.corpus import read_corpus
from spacy_mmrn.kb import rdf
from spacy_mmrn.kb.steps import Op
from spacy_mmrn.kb.store import KnowledgeBase

from .common import cpu_seconds, make_parser, print_table, use_one_thread
from .kbqa_accuracy import WEBQSP, train_answerer

CHAINS = (
    "SELECT DISTINCT ?a ?b WHERE {{ {{ {0} ?a ?x }} UNION {{ ?x ?a {0} }} "
    "{{ ?x ?b ?y }} UNION {{ ?y ?b ?x }} }}"
)


def graph_store(kb: KnowledgeBase) -> ox.Store:
    """In memory, with the relations' triples only: no names and no types to slow it."""
    nodes = [rdf.node_term(kb, node) for node in range(len(kb))]
    relations = [rdf.relation_term(kb, relation) for relation in range(len(kb.relation_ids))]
    store, triples = ox.Store(), zip(*(column.tolist() for column in kb.triples()), strict=True)
    store.bulk_extend(ox.Quad(nodes[s], relations[r], nodes[o]) for s, r, o in triples)
    return store


def warmed_up(model: Path, texts: list[str]) -> spacy.Language:
    """A fresh pipeline, whose cache of words knows only `texts`."""
    nlp = spacy.load(model)
    list(nlp.pipe(texts))
    nlp(texts[0])
    return nlp


def count_agreements(store: ox.Store, kb: KnowledgeBase, queries: list) -> tuple[int, int]:
    """Of the queries that need no names or types, how many the store answers as we do."""
    agree = []
    for query in filter(None, queries):
        ops = {step.op for step in query.steps}
        if not query.cut_short and not ops & {Op.MEMBERS, Op.TYPE, Op.STOP, Op.COUNT}:
            ours = {rdf.node_term(kb, kb.node(answer.id)) for answer in query.answers}
            agree.append(ours == {row[0] for row in store.query(query.sparql)})
    return sum(agree), len(agree)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--questions", type=int, default=500, help="a seeded sample of test")
    args = parser.parse_args()
    use_one_thread()
    model, folder = train_answerer("webqsp", WEBQSP, 0, args.data, args.runs), args.data / "kbqa"
    warm_up = [record.text for record in read_corpus(folder / "webqsp" / "dev.jsonl.xz")]
    test = [
        r for r in read_corpus(folder / "webqsp" / "test.jsonl.xz") if r.fields["meta"]["topic"]
    ]
    records = random.Random(0).sample(test, min(args.questions, len(test)))
    texts, docs = [record.text for record in records], []

    nlp = warmed_up(model, warm_up)
    piped = cpu_seconds(lambda: docs.extend(nlp.pipe(texts)))
    nlp = warmed_up(model, warm_up)
    singly = cpu_seconds(lambda: [nlp(text) for text in texts])
    kb = nlp.get_pipe("mmrn_kb").kb
    store = graph_store(kb)
    topics = [rdf.node_term(kb, kb.node(record.fields["meta"]["topic"])) for record in records]
    listing = cpu_seconds(lambda: [len(list(store.query(CHAINS.format(t)))) for t in topics])

    times = {"pyoxigraph, two-hop chains": listing, "nlp.pipe": piped, "nlp(question)": singly}
    rows = ([job, 1000 * seconds / len(texts), listing / seconds] for job, seconds in times.items())
    print_table(["job", "ms a question", "times as fast"], rows)
    agreed, checked = count_agreements(store, kb, [doc._.mmrn.query for doc in docs])
    print(f"pyoxigraph gives the same answers to {agreed} of {checked} emitted queries.")


if __name__ == "__main__":
    main()
