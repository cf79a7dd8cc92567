"""Texts to triples, triples to a knowledge base, and that to an answer."""

import csv
import random
import subprocess
import sys
from pathlib import Path

import spacy
from thinc.api import Adam, fix_random_seed

from spacy_mmrn.corpus import make_example
from spacy_mmrn.kb.build import from_rows, load_kb

STATEMENTS = ["{0} was founded by {1} in {2}.", "In {2}, {1} set up {0}.", "{1} opened {0} in {2}."]
QUESTIONS = {"founder": "Who founded {}?", "city": "Where is {} based?"}


def made_up(count: int) -> list[list[str]]:
    """Each is a company, its founder and its city."""
    return [
        ["".join(random.sample("aeioubdklmnrst", 7)).title() for _ in range(3)]
        for _ in range(count)
    ]


def news(names: list[str]) -> str:
    return random.choice(STATEMENTS).format(*names)


def train(nlp: spacy.Language, lines: list[dict], steps: int) -> None:
    examples = [make_example(nlp, line) for line in lines]
    nlp.initialize(lambda: examples)
    optimizer = Adam(0.005, use_averages=False)
    for _ in range(steps):
        nlp.update(random.sample(examples, 16), sgd=optimizer, drop=0.1)


def main(folder: Path) -> None:
    fix_random_seed(0)
    extractor = spacy.blank("en")
    extractor.add_pipe("mmrn_relex")
    lines = [
        {
            "text": news([name, who, where]),
            "triples": [[name, "founder", who], [name, "city", where]],
        }
        for name, who, where in made_up(200)
    ]
    train(extractor, lines, 80)

    companies = made_up(21)
    entities = [(f"E{n}", name) for n, name in enumerate(x for each in companies for x in each)]
    register = from_rows(entities)
    triples = [
        (register.ids[head], triple.relation, register.ids[tail])
        for doc in extractor.pipe(map(news, companies))
        for triple in doc._.mmrn.triples
        for head in register.named(triple.head.text)
        for tail in register.named(triple.tail.text)
    ]
    tables = {
        folder / "entities.csv": [("id", "name"), *entities],
        folder / "triples.csv": [("subject", "relation", "object"), *triples],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for path, rows in tables.items():
        with path.open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows(rows)
    subprocess.run(
        [sys.executable, "-m", "spacy", "mmrn", "kb", *tables, "-o", folder / "kb"], check=True
    )

    answerer = spacy.blank("en")
    answerer.add_pipe("mmrn_kb").kb = load_kb(folder / "kb")
    answerer.add_pipe("mmrn_kbqa")
    lines = [
        {"text": question.format(name), "answers": [answer]}
        for name, *answers in companies[1:]
        for question, answer in zip(QUESTIONS.values(), answers, strict=True)
    ]
    train(answerer, lines, 40)
    name, founder, _ = companies[0]
    doc = answerer(QUESTIONS["founder"].format(name))
    print(f"{name}'s founder is {founder}.\n{doc}", *(answer.name for answer in doc._.mmrn.answers))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
