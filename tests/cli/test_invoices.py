import json
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_invoice_example_learns_line_amounts_from_totals(run, tmp_path, monkeypatch):
    readme = (ROOT / "examples/invoices/README.md").read_text()
    readme = readme.replace(" training/invoices", f" {shlex.quote(str(tmp_path))}")
    generate, train, evaluate = (
        shlex.split(line.removeprefix("python ").removeprefix("-m spacy "))
        for line in readme.splitlines()
        if line.startswith("python ")
    )
    monkeypatch.chdir(ROOT)
    subprocess.run([sys.executable, *generate], check=True)
    run(*train)
    run(*evaluate, "--output", tmp_path / "scores.json")
    assert "spans" not in (tmp_path / "train.jsonl").read_text()
    assert json.loads((tmp_path / "scores.json").read_text())["ents_f"] >= 0.9
