"""The paper's beam experiment: train and test on CoNLL-2003's sentences with each beam width."""

import spacy

from .common import (
    learning_curve,
    make_parser,
    print_table,
    read_examples,
    train,
    use_one_thread,
    write_docbin,
)
from .ner_accuracy import f1, sentences

PAPER = {5: "90.03", 20: "91.39", 0: ""}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--steps", type=int, default=1000, help="updates in each run")
    args = parser.parse_args()
    use_one_thread()
    folder = args.data / "ner" / "conll2003"
    overrides = {"paths.vectors": "en_core_web_lg", "training.max_steps": args.steps}
    for split in ("train", "dev"):
        examples = sentences(read_examples(spacy.blank("en"), folder / f"{split}.txt.xz"))
        path = args.runs / "conll2003-sentences" / f"{split}.spacy"
        overrides[f"paths.{split}"] = write_docbin((e.reference for e in examples), path)
    rows = []
    for width, published in PAPER.items():
        beam = {"components.mmrn_ner.beam_width": width}
        model = train("ner", args.runs / f"mmrn-beam-{width}-{args.steps}", overrides | beam)
        nlp = spacy.load(model)
        score = f1(nlp, sentences(read_examples(nlp, folder / "test.txt.xz")))
        rows.append([width or "exact", score, published, learning_curve(model)[-1]["cpu_seconds"]])
    print_table(["beam", "test F1", "the paper's", "training, CPU s"], rows)


if __name__ == "__main__":
    main()
