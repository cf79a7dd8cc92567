"""Speed and memory of mmrn_ner beside spaCy's `ner`, from raw text, on one thread."""

import resource
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import spacy

from spacy_mmrn.corpus import read_corpus

from .common import cpu_seconds, make_parser, print_table, train_spacy_ner, use_one_thread
from .ner_accuracy import train_mmrn_ner

# Text that neither model was trained or tuned on.
TEXTS = {
    "tweets": "linking/neel2014/train.jsonl.xz",
    "sentences": "relations/nyt11/dev.jsonl.xz",
    "articles": "linking/aida/test.jsonl.xz",
}
REPEATS = 3


def read_texts(path: Path, limit: int | None = None) -> list[str]:
    return [record.text for record in islice(read_corpus(path), limit)]


def load_cold(model: Path | str, **options: Sequence[str]) -> spacy.Language:
    """A pipeline whose code is loaded, but whose tokenizer and vocabulary have seen no text."""
    nlp = spacy.load(model, **options)
    nlp("Start Up")
    return nlp


def pipe_speed(
    load: Callable[[], spacy.Language], texts: Sequence[str], batch_size: int | None = None
) -> float:
    nlp, words = load(), []
    seconds = cpu_seconds(lambda: words.extend(map(len, nlp.pipe(texts, batch_size=batch_size))))
    return sum(words) / seconds


def call_speed(load: Callable[[], spacy.Language], texts: Sequence[str]) -> float:
    nlp, words = load(), []
    seconds = cpu_seconds(lambda: words.extend(len(nlp(text)) for text in texts))
    return sum(words) / seconds


def compare(name: str, peers: Sequence[Callable[[], float]], ours: Callable[[], float]) -> list:
    """The best of a few runs, taken in turn so that both sides meet the same machine."""
    runs = [(max(peer() for peer in peers), ours()) for _ in range(REPEATS)]
    theirs, mine = map(max, zip(*runs, strict=True))
    return [name, round(theirs), round(mine), mine / theirs]


def long_document(model: Path, text: str) -> tuple[float, float, int]:
    """CPU seconds to tokenize and to tag, and the peak MB above the loaded model (Linux only)."""
    use_one_thread()
    nlp = load_cold(model)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak of loading
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    docs: list = []
    seconds = cpu_seconds(lambda: docs.append(nlp.make_doc(text))), cpu_seconds(lambda: nlp(*docs))
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return *seconds, round((int(status["VmHWM"].split()[0]) * 1024 - before) / 1e6)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--model", type=Path, help="an mmrn_ner pipeline, in place of training one")
    args = parser.parse_args()
    use_one_thread()
    peer_model = train_spacy_ner(args.data, "conll2003", args.runs)
    model = args.model or train_mmrn_ner(
        args.data, "conll2003", args.runs, vectors="en_core_web_lg"
    )
    peer, ours = partial(load_cold, peer_model), partial(load_cold, model)
    rows = []
    for name, path in TEXTS.items():
        texts = read_texts(args.data / path)
        # spaCy gets the better of its default batch size and a small one.
        peers = [partial(pipe_speed, peer, texts, size) for size in (None, 32)]
        rows.append(compare(f"nlp.pipe, {name}", peers, partial(pipe_speed, ours, texts)))
    texts = read_texts(args.data / TEXTS["sentences"], 500)
    single = [partial(call_speed, load, texts) for load in (peer, ours)]
    rows.append(compare("nlp(sentence)", single[:1], single[1]))
    print_table(["words a CPU second", "spaCy", "mmrn", "ratio"], rows)

    news = "\n".join(read_texts(args.data / "textcat/ag_news/test.jsonl.xz"))
    rows = []
    for length in (100_000, 1_000_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows.append([length, *process.submit(long_document, model, news[:length]).result()])
    print_table(["characters", "tokenizer, s", "mmrn_ner, s", "MB above the model"], rows)


if __name__ == "__main__":
    main()
