"""mmrn_ner from cheap labels: test F1, with en_core_web_lg's vectors and a weakened dev set."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import spacy
from spacy.cli.init_config import init_config
from spacy.training import Example

from spacy_mmrn.corpus import Record, make_example, read_corpus
from spacy_mmrn.corpus.names import NameFinder
from spacy_mmrn.evaluation.metrics import score_entities

from . import weakening
from .common import (
    make_parser,
    print_table,
    read_examples,
    train,
    use_one_thread,
    write_docbin,
)
from .ner_accuracy import bare, f1
from .weakening import Line

Weaken = Callable[[Sequence[Record], random.Random], list[Line]]


@dataclass(frozen=True)
class Experiments:
    data: Path
    runs: Path
    steps: int
    seed: int

    def records(self, corpus: str, split: str) -> list[Record]:
        return list(read_corpus(self.data / "ner" / corpus / f"{split}.txt.xz"))

    def corpora(self, name: str, corpus: str, weaken: Weaken) -> dict[str, Path]:
        paths = {}
        for split in ("train", "dev"):
            path = paths[f"paths.{split}"] = (
                self.runs / f"weak-{name}-{self.seed}" / f"{split}.jsonl"
            )
            if not path.exists():
                weakening.save(weaken(self.records(corpus, split), random.Random(self.seed)), path)
        return paths

    def model(self, name: str) -> Path:
        corpus, weaken = self.settings()[name]
        overrides = {"paths.vectors": "en_core_web_lg", "training.max_steps": self.steps}
        overrides |= {"system.seed": self.seed, **self.corpora(name, corpus, weaken)}
        output = self.runs / f"weak-{name}-{self.seed}" / f"{self.steps}"
        return train("ner", output, overrides)

    def test(self, nlp: spacy.Language, corpus: str) -> list[Example]:
        """As in training, the documents have their tokens and no sentence starts."""
        examples = read_examples(nlp, self.data / "ner" / corpus / "test.txt.xz")
        return [Example(bare(example.predicted), example.reference) for example in examples]

    def settings(self) -> dict[str, tuple[str, Weaken]]:
        def each(weaken: Callable[[Record], Line]) -> Weaken:
            return lambda records, _: list(map(weaken, records))

        def some(records: Sequence[Record], rng: random.Random, share: float) -> list[Line]:
            return [weakening.some_spans(record, share, rng) for record in records]

        def twentieth(rest: Weaken) -> Weaken:
            def weaken(records: Sequence[Record], rng: random.Random) -> list[Line]:
                records, cut = rng.sample(records, len(records)), round(len(records) / 20)
                return [*map(weakening.full, records[:cut]), *rest(records[cut:], rng)]

            return weaken

        def judged(records: Sequence[Record], _: random.Random) -> list[Line]:
            # 2,000 verdicts on train, and as many for its size on dev.
            count = round(2000 * len(records) / (0.95 * len(self.records("conll2003", "train"))))
            return weakening.verdicts(spacy.load(self.model("five")), records, count)

        def listed(records: Sequence[Record], _: random.Random) -> list[Line]:
            nlp, finder = spacy.blank("en"), self.finder()
            return [weakening.listed_names(nlp, record, finder) for record in records]

        return {
            "full": ("conll2003", each(weakening.full)),
            "partial": ("conll2003", partial(some, share=0.3)),
            "mentions": ("conll2003", each(weakening.mentions)),
            "list": ("conll2003", listed),
            "five": ("conll2003", twentieth(lambda *_: [])),
            "five-and-partial": ("conll2003", twentieth(partial(some, share=0.1))),
            "five-and-verdicts": ("conll2003", twentieth(judged)),
            "ncbi-full": ("ncbi_disease", each(weakening.full)),
            "ncbi-partial": ("ncbi_disease", partial(some, share=0.3)),
        }

    def finder(self) -> NameFinder:
        return NameFinder(weakening.name_list(self.records("conll2003", "train"), 0.3))

    def matches(self, split: str) -> Iterator[Example]:
        """The list's matches as predictions, beside the gold entities."""
        nlp, finder = spacy.blank("en"), self.finder()
        for record in self.records("conll2003", split):
            matched = weakening.listed_names(nlp, record, finder) | {"partial": False}
            yield Example(make_example(nlp, matched).reference, make_example(nlp, record).reference)

    def spacy_on_matches(self) -> Path:
        folder = self.runs / "weak-spacy-list"
        overrides = {
            f"paths.{split}": write_docbin(
                (example.predicted for example in self.matches(split)), folder / f"{split}.spacy"
            )
            for split in ("train", "dev")
        }
        config = init_config(lang="en", pipeline=["ner"], optimize="efficiency")
        return train(config, folder, overrides | {"training.max_steps": 2000})

    def score(self, name: str) -> float:
        if name == "list-matched":
            return 100 * score_entities(self.matches("test"))["ents_f"]
        if name == "list-spacy":
            nlp, corpus = spacy.load(self.spacy_on_matches()), "conll2003"
        else:
            nlp, corpus = spacy.load(self.model(name)), self.settings()[name][0]
        return f1(nlp, self.test(nlp, corpus))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", help="these rows")
    parser.add_argument("--steps", type=int, default=8000, help="training.max_steps")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    use_one_thread()
    experiments = Experiments(args.data, args.runs, args.steps, args.seed)
    names = args.only or [*experiments.settings(), "list-matched", "list-spacy"]
    print_table(["labels", "test F1"], ([name, experiments.score(name)] for name in names))


if __name__ == "__main__":
    main()
