"""mmrn_linker beside spaCy's `ner` + `entity_linker` on AIDA, from raw text, on one thread.

spaCy gets the same entities and aliases, the training set's included, each also in capitals.
"""

import random
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import spacy
from spacy.kb import InMemoryLookupKB
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch
from spacy.vocab import Vocab

from spacy_mmrn.corpus import NIL
from spacy_mmrn.evaluation.metrics import score_links
from spacy_mmrn.kb.build import load_kb
from spacy_mmrn.kb.store import KnowledgeBase

from .common import make_parser, print_table, read_examples, train_spacy_ner, use_one_thread
from .linker_accuracy import SETS, train_linker
from .ner_speed import compare, load_cold, pipe_speed, read_texts

SET = "aida-strict"
VECTOR_WIDTH = 64
EPOCHS = 1


def lookup_kb(kb: KnowledgeBase, train: list[Example], vocab: Vocab) -> InMemoryLookupKB:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    names = {kb.ids[node]: kb.names[node] for node in range(kb.n_entities)}
    listed = zip(kb.aliases, kb.ids.take(kb.alias_nodes), kb.alias_counts.tolist(), strict=True)
    linked = [(e.text, e.kb_id_, 10) for eg in train for e in eg.reference.ents if e.kb_id_ != NIL]
    for alias, id, count in (*((name, id, 1) for id, name in names.items()), *listed, *linked):
        names.setdefault(id, id.replace("_", " "))
        for form in {alias, alias.upper()}:
            counts[form][id] += count + 0.1
    # An entity's vector is that of its name's words, reduced to spaCy's default width.
    english = spacy.load("en_core_web_lg", enable=[])
    projection = np.random.default_rng(0).normal(size=(300, VECTOR_WIDTH)) / VECTOR_WIDTH**0.5
    result = InMemoryLookupKB(vocab, VECTOR_WIDTH)
    for id, name in names.items():
        result.add_entity(id, 1, (english.make_doc(name).vector @ projection).tolist())
    for alias, ids in counts.items():
        result.add_alias(alias, list(ids), [0.999 * count / ids.total() for count in ids.values()])
    return result


def train_peer(data: Path, runs: Path) -> Path:
    output = runs / "spacy-entity-linker"
    if not output.exists():
        fix_random_seed(0)
        nlp = spacy.load(train_spacy_ner(data, "conll2003", runs))
        lines = nlp.add_pipe("sentencizer", config={"punct_chars": ["\n"]})
        examples = read_examples(nlp, data / SETS[SET][0] / "train.jsonl.xz")
        kb = lookup_kb(load_kb(data / SETS[SET][1]), examples, nlp.vocab)
        for example in examples:
            lines(example.predicted), lines(example.reference)
            example.reference.ents = [ent for ent in example.reference.ents if ent.kb_id_ != NIL]
        linker = nlp.add_pipe("entity_linker", config={"entity_vector_length": VECTOR_WIDTH})
        linker.initialize(lambda: examples, nlp=nlp, kb_loader=lambda _: kb)
        optimizer = nlp.create_optimizer()
        for _ in range(EPOCHS):
            random.shuffle(examples)
            for batch in minibatch(examples, 4):
                linker.update(batch, drop=0.1, sgd=optimizer)
        nlp.to_disk(output)
    return output


def main() -> None:
    args = make_parser(__doc__).parse_args()
    use_one_thread()
    models = train_peer(args.data, args.runs), train_linker(args.data, SET, args.runs)
    test = args.data / SETS[SET][0] / "test.jsonl.xz"
    peer, ours = (partial(pipe_speed, partial(load_cold, m), read_texts(test)) for m in models)
    speeds = compare("words a CPU second", [partial(peer, size) for size in (None, 32)], ours)
    scores = []
    for nlp in map(spacy.load, models):
        examples = read_examples(nlp, test)
        docs = nlp.pipe(example.text for example in examples)
        scores.append(
            score_links(
                map(Example, docs, (example.reference for example in examples), strict=True)
            )
        )
    rows = [
        [key, *(100 * score[key] for score in scores), ""] for key in ("links_overlap_f", "links_f")
    ]
    print_table(["", "spaCy", "mmrn", "ratio"], [speeds, *rows])


if __name__ == "__main__":
    main()
