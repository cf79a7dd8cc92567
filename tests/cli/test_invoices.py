import json
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_invoice_example_learns_line_amounts_from_totals(tmp_path):
    readme = (ROOT / "examples/invoices/README.md").read_text()
    readme = readme.replace(" training/invoices", f" {shlex.quote(str(tmp_path))}")
    generate, train, evaluate = (
        [sys.executable, *shlex.split(line)[1:]]
        for line in readme.splitlines()
        if line.startswith("python ")
    )
    for command in (generate, train, [*evaluate, "--output", tmp_path / "scores.json"]):
        subprocess.run(command, cwd=ROOT, check=True)
    assert "spans" not in (tmp_path / "train.jsonl").read_text()
    assert json.loads((tmp_path / "scores.json").read_text())["ents_f"] >= 0.9
