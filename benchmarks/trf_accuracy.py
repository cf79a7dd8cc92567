"""Test scores of the transformer configs, unchanged, by `spacy train` and `mmrn evaluate`."""

from typing import Any

from spacy_mmrn.cli.pipelines import load_pipeline
from spacy_mmrn.corpus import read_corpus
from spacy_mmrn.evaluation.assessment import assess

from .common import make_parser, print_table, train

# The corpus, its files' suffix, its knowledge base, and the score.
TASKS = {
    "ner": ("ner/conll2003", "txt", None, "ents_f"),
    "linker": ("linking/aida", "jsonl", "kb_strict", "links_overlap_f"),
    "kbqa": ("kbqa/webqsp", "jsonl", "kb", "answers_f"),
    "textcat": ("textcat/mr", "jsonl", None, "class_accuracy"),
    "topics": ("topics/sgd", "jsonl", None, "topics_accuracy"),
    "relex": ("relations/conll04", "jsonl", None, "triples_f"),
    "relcat": ("relations/semeval2010", "jsonl", None, "pairs_f"),
}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--gpu-id", type=int, default=-1)
    parser.add_argument("--transformer", default="FacebookAI/roberta-base")
    parser.add_argument("--vectors", default="en_core_web_lg", help="for the KB's words")
    args = parser.parse_args()

    def row(task: str) -> list[Any]:
        corpus, suffix, kb, score = TASKS[task]
        files = {s: args.data / corpus / f"{s}.{suffix}.xz" for s in ("train", "dev", "test")}
        overrides = {"paths.train": files["train"], "paths.dev": files["dev"]}
        overrides |= {"paths.transformer": args.transformer, "gpu-id": args.gpu_id}
        if kb:
            overrides |= {"paths.kb": args.data / corpus / kb, "paths.vectors": args.vectors}
        model = train(f"{task}_trf", args.runs / f"trf-{task}", overrides)
        nlp = load_pipeline(str(model), gpu_id=args.gpu_id)
        result = assess(nlp, list(read_corpus(files["test"])))
        return [corpus, score, 100 * result.scores[score], round(result.speed)]

    print_table(["corpus", "score", "test", "words a second"], map(row, args.only))


if __name__ == "__main__":
    main()
