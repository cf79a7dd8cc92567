"""mmrn_linker from each document's entity ids, on AIDA with kb_strict/ and a weakened dev set."""

import random

from spacy_mmrn.corpus import NIL, read_corpus

from . import weakening
from .common import make_parser, train, use_one_thread
from .linker_accuracy import SETS, print_scores, score_test, train_linker

SET = "aida-strict"
# The share of ids kept, and of those, the share for which a wrong one is added.
NOISE = {"entities": (1.0, 0.0), "entities-noisy": (0.5, 0.1)}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", default=["spans", *NOISE])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    use_one_thread()
    corpus, kb, _ = SETS[SET]
    results = {}
    for name in args.only:
        if name == "spans":
            model = train_linker(args.data, SET, args.runs, args.seed)
        else:
            folder, rng = args.runs / f"weak-{name}-{args.seed}", random.Random(args.seed)
            overrides = {"paths.kb": args.data / kb, "paths.vectors": "en_core_web_lg"}
            for split in ("train", "dev"):
                records = list(read_corpus(args.data / corpus / f"{split}.jsonl.xz"))
                ids = [
                    s.kb_id for r in records for s in r.supervision.links or () if s.kb_id != NIL
                ]
                lines = (weakening.entities(record, rng, ids, *NOISE[name]) for record in records)
                overrides[f"paths.{split}"] = weakening.save(lines, folder / f"{split}.jsonl")
            model = train("linker", folder / "run", overrides | {"system.seed": args.seed})
        results[name] = [score_test(args.data, SET, model)]
    print_scores(results)


if __name__ == "__main__":
    main()
