"""Installs the plugin as a user does, in new environments outside the checkout, and tries it."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

import srsly

ROOT = Path(__file__).resolve().parent.parent
QUESTION = "What is the cheapest product from Nordvik?"
TABLES = ["products.csv", "suppliers.csv", "warehouses.csv"]


def run(folder: Path, python: str | Path, *arguments: str | Path) -> str:
    print("python -m", *arguments, flush=True)
    # -I keeps the checkout out, even if PYTHONPATH names it.
    return subprocess.check_output([python, "-I", "-m", *arguments], cwd=folder, text=True)


def install(folder: Path, requirement: str | Path) -> Path:
    """A new environment with no extras, and the torch that is tested."""
    venv.create(folder / "venv", with_pip=True)
    python = folder / "venv" / "bin" / "python"
    run(folder, python, "pip", "install", "-q", "-c", ROOT / "requirements.txt", requirement)
    return python


def try_commands(folder: Path, python: Path) -> str:
    """Train on the shop example, and return an answer."""
    shutil.copytree(ROOT / "examples" / "shop", folder, dirs_exist_ok=True)
    (folder / "kbqa.cfg").write_text(run(folder, python, "spacy", "mmrn", "config", "kbqa"))
    links = [
        "--link",
        "products.supplier_id=suppliers",
        "--link",
        "products.warehouse_id=warehouses",
    ]
    run(folder, python, "spacy", "mmrn", "kb", *TABLES, *links, "-o", "kb")
    paths = ["--paths.train=questions.jsonl", "--paths.kb=kb", "--training.max_steps=100"]
    run(folder, python, "spacy", "train", "kbqa.cfg", "-o", "model", *paths)
    files = ["later_questions.jsonl", "predictions.jsonl"]
    run(folder, python, "spacy", "mmrn", "predict", "model/model-best", *files)
    if not any(line["answers"] for line in srsly.read_jsonl(folder / files[1])):
        sys.exit("`predict` gave no answers.")
    return run(folder, python, "spacy", "mmrn", "ask", "model/model-best", QUESTION)


def main() -> None:
    with TemporaryDirectory() as name:
        from_wheel, from_git = Path(name, "wheel"), Path(name, "git")
        run(ROOT, sys.executable, "build", "--outdir", from_wheel)
        python = install(from_wheel, next(from_wheel.glob("*.whl")))
        answer = try_commands(from_wheel, python)
        run(from_wheel, python, "pip", "install", "-q", "build")  # `spacy package` needs it
        options = ["--name", "shop", "--build", "wheel"]
        run(from_wheel, python, "spacy", "package", "model/model-best", name, *options)
        shutil.rmtree(from_wheel)

        python = install(from_git, f"git+{ROOT.as_uri()}")
        try_commands(from_git, python)
        run(from_git, python, "pip", "install", "-q", next(Path(name).glob("en_shop*/dist/*.whl")))
        if run(from_git, python, "spacy", "mmrn", "ask", "en_shop", QUESTION) != answer:
            sys.exit("The packaged pipeline gives another answer.")
        print(answer)


if __name__ == "__main__":
    main()
