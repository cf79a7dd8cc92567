"""Show what each trained pipeline makes of a few test texts."""

from itertools import islice
from pathlib import Path

import spacy

from spacy_mmrn.corpus import read_corpus

from .common import Suite, Task, run, split_path

_TEXTS = 4
_CHARACTERS = 200
_ANSWERS = 8


def main(suite: Suite) -> None:
    for task in Task:
        model = Path("training", suite, task, "model-best")
        nlp = spacy.load(model)
        print(f"\n{model}")
        records = read_corpus(split_path(Path("corpus", suite, task), task, "test"))
        for doc in nlp.pipe(record.text[:_CHARACTERS] for record in islice(records, _TEXTS)):
            if task is Task.KBQA:
                found = [answer.name for answer in doc._.mmrn.answers[:_ANSWERS]]
            else:
                found = [f"{entity} ({entity.kb_id_ or entity.label_})" for entity in doc.ents]
            print(f"  {doc.text}\n    -> {', '.join(found) or 'nothing'}")
    print(f"\nAsk your own questions: python -m spacy mmrn ask {model}")


if __name__ == "__main__":
    run(main)
