"""With no labels: let en_core_web_lg label raw news, train on that, and compare the two."""

import subprocess
import sys
from functools import partial

import spacy
from spacy.training import Example

from .common import make_parser, print_table, train, use_one_thread
from .ner_accuracy import f1
from .ner_speed import compare, load_cold, pipe_speed, read_texts

TEACHER = "en_core_web_lg"
# The teacher is timed on its recogniser alone, which has its own encoder.
NOT_NER = ["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--texts", type=int, default=12_000, help="raw texts to label")
    parser.add_argument("--steps", type=int, default=3000, help="training.max_steps")
    args = parser.parse_args()
    use_one_thread()
    news, folder = args.data / "textcat" / "ag_news", args.runs / f"distil-{args.texts}"
    raw, labelled = folder / "texts.txt", folder / "train.jsonl"
    if not labelled.exists():
        folder.mkdir(parents=True, exist_ok=True)
        raw.write_text("\n".join(read_texts(news / "train.jsonl.xz", args.texts)), "utf-8")
        command = [sys.executable, "-m", "spacy", "mmrn", "predict", TEACHER, raw, labelled]
        subprocess.run(command, check=True)
    overrides = {
        "paths.train": labelled,
        "paths.vectors": TEACHER,
        "training.max_steps": args.steps,
    }
    model = train("ner", folder / f"run-{args.steps}", overrides)

    texts = read_texts(news / "test.jsonl.xz", 1000)
    student, load_teacher = spacy.load(model), partial(load_cold, TEACHER, exclude=NOT_NER)
    examples = [Example(student.make_doc(doc.text), doc) for doc in load_teacher().pipe(texts)]
    ours = partial(pipe_speed, partial(load_cold, model), texts)
    speeds = compare("unseen news", [partial(pipe_speed, load_teacher, texts)], ours)
    print_table(
        ["text", "teacher's words/s", "ours", "ratio", "labels", "agreement F1"],
        [[*speeds, len(student.get_pipe("mmrn_ner").labels), f1(student, examples)]],
    )


if __name__ == "__main__":
    main()
