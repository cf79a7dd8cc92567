"""Test scores of the transformer configs, by `spacy train` and `mmrn evaluate`."""

from typing import Any

import spacy

from spacy_mmrn.cli.pipelines import load_pipeline
from spacy_mmrn.corpus import read_corpus
from spacy_mmrn.evaluation.assessment import assess

from .common import learning_curve, make_parser, print_table, read_examples, train, write_docbin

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
FROZEN = "components.transformer.model.frozen_layers"
# What fits in an hour of one core. The recogniser gets less than one epoch.
SHORT: dict[str, dict[str, Any]] = {
    "ner": {
        FROZEN: 6,
        "components.transformer.model.learn_rate_share": 0.05,
        "training.optimizer.learn_rate.initial_rate": 0.002,
        "training.optimizer.learn_rate.warmup_steps": 30,
        "training.batcher.size": 500,
        "training.max_steps": 480,
        "training.eval_frequency": 240,
    },
    "linker": {FROZEN: 12},
    "kbqa": {FROZEN: 6, "components.transformer.model.learn_rate_share": 0.02},
}
SHORT_DEV_STEP = 8  # the recogniser's dev set is thinned, as each evaluation runs the transformer


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--gpu-id", type=int, default=-1)
    parser.add_argument("--transformer", default="FacebookAI/roberta-base")
    parser.add_argument("--vectors", default="en_core_web_lg", help="for the KB's words")
    parser.add_argument("--short", action="store_true", help=f"cut {', '.join(SHORT)} down")
    args = parser.parse_args()

    def row(task: str) -> list[Any]:
        corpus, suffix, kb, score = TASKS[task]
        files = {s: args.data / corpus / f"{s}.{suffix}.xz" for s in ("train", "dev", "test")}
        overrides = {"paths.train": files["train"], "paths.dev": files["dev"]}
        overrides |= {"paths.transformer": args.transformer, "gpu-id": args.gpu_id}
        if kb:
            overrides |= {"paths.kb": args.data / corpus / kb, "paths.vectors": args.vectors}
        output = args.runs / f"trf-{task}{'-short' * args.short}"
        if args.short:
            overrides |= SHORT.get(task, {})
        if args.short and task == "ner":
            examples = read_examples(spacy.blank("en"), files["dev"])[::SHORT_DEV_STEP]
            overrides["paths.dev"] = write_docbin(
                (e.reference for e in examples), output / "dev.spacy"
            )
        model = train(f"{task}_trf", output, overrides)
        nlp = load_pipeline(str(model), gpu_id=args.gpu_id)
        result = assess(nlp, list(read_corpus(files["test"])))
        minutes = round(learning_curve(model)[-1]["cpu_seconds"] / 60)
        return [corpus, score, 100 * result.scores[score], round(result.speed), minutes]

    print_table(
        ["corpus", "score", "test", "words a second", "CPU minutes to train"], map(row, args.only)
    )


if __name__ == "__main__":
    main()
