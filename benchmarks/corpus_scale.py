"""The peak memory of `spacy train configs/ner.cfg` on many long articles, with no dev set.

An article is 800 words or more of CoNLL-2003's training sentences, drawn at random. The whole
corpus is read, and training then stops after a few updates and an evaluation.
"""

import random
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.tokens import Span

from spacy_mmrn.corpus import write_corpus

from .common import ROOT, make_parser, peak_megabytes, print_table, read_examples

WORDS = 800


def articles(sentences: Sequence[Span], count: int) -> Iterator[dict[str, Any]]:
    def entities(sentence: Span) -> list[tuple[int, int, str]]:
        first = sentence.start_char
        return [(e.start_char - first, e.end_char - first, e.label_) for e in sentence.ents]

    rng, pool = random.Random(0), [(s.text, len(s), entities(s)) for s in sentences]
    for _ in range(count):
        text, words, spans = "", 0, []
        while words < WORDS:
            more, length, found = rng.choice(pool)
            spans += [
                {"start": len(text) + s, "end": len(text) + e, "label": k} for s, e, k in found
            ]
            text, words = f"{text}{more} ", words + length
        yield {"text": text, "spans": spans}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[20_000, 200_000])
    args = parser.parse_args()
    examples = read_examples(spacy.blank("en"), args.data / "ner" / "conll2003" / "train.txt.xz")
    sentences = [sentence for example in examples for sentence in example.reference.sents]

    def row(count: int) -> list[int]:
        write_corpus(corpus := Path(args.runs, "articles.jsonl"), articles(sentences, count))
        command = [sys.executable, "-m", "spacy", "train", ROOT / "configs" / "ner.cfg"]
        start = time.perf_counter()
        peak = peak_megabytes([*command, "--paths.train", corpus, "--training.max_steps", "50"])
        corpus.unlink()
        return [count, peak, round(time.perf_counter() - start)]

    print_table(["articles", "peak MB", "seconds"], map(row, args.sizes))


if __name__ == "__main__":
    main()
