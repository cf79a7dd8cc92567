"""The paper's two ablations of the linker (its Table 2): no type embeddings, and no BiLSTM."""

from .common import make_parser, use_one_thread
from .linker_accuracy import SETS, print_scores, score_test, train_linker


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--set", choices=SETS, default="neel")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--without",
        nargs="+",
        choices=("types", "context", "coherence"),
        default=["types", "context"],
    )
    args = parser.parse_args()
    use_one_thread()
    print_scores(
        {
            f"without {part}" if part else "whole": [
                score_test(
                    args.data, args.set, train_linker(args.data, args.set, args.runs, seed, part)
                )
                for seed in range(args.seeds)
            ]
            for part in (None, *args.without)
        }
    )


if __name__ == "__main__":
    main()
