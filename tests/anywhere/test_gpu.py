"""`--gpu-id`. Each command has a process of its own, as choosing a GPU lasts for the process."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from thinc.compat import has_cupy_gpu, has_torch_cuda_gpu

pytestmark = pytest.mark.skipif(not (has_cupy_gpu and has_torch_cuda_gpu), reason="needs a GPU")

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
DECISIONS = ("spans", "answers", "label", "segments", "triples")
COUNT_COPIES = """
import sys, spacy, srsly, torch
spacy.require_gpu()
nlp = spacy.load(sys.argv[1])
texts = [line["text"] for line in srsly.read_jsonl(sys.argv[2])]
list(nlp.pipe(texts))
with torch.profiler.profile() as profile:
    list(nlp.pipe(texts))
print(sum("Memcpy DtoH" in event.name for event in profile.events()))
"""


def run(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "contiguous chunk" not in done.stderr
    return done.stdout


def decisions(path):
    """Predicted lines without their confidences, which a GPU rounds differently."""
    lines = [json.loads(line, parse_float=lambda _: 0) for line in path.read_bytes().splitlines()]
    return [[line.get(field) for field in DECISIONS] for line in lines]


@pytest.mark.parametrize("suffix", ["", "_trf"])
def test_train_on_a_gpu_and_use_on_either(task, suffix, tmp_path, request):
    name, case, overrides = task
    if suffix:
        overrides["paths.transformer"] = request.getfixturevalue("tiny_transformer")
        overrides["components.transformer.model.learn_rate_share"] = 1.0
        overrides["training.optimizer.learn_rate.warmup_steps"] = 1
        overrides["training.optimizer.learn_rate.initial_rate"] = 0.005
    options = [f"--{key}={value}" for key, value in overrides.items()]
    run("-m", "spacy", "train", CONFIGS / f"{name}{suffix}.cfg", "-o", tmp_path, "-g", 0, *options)
    inputs, scores = (tmp_path / "model-best", overrides["paths.train"]), tmp_path / "scores.json"
    run("-m", "spacy", "mmrn", "evaluate", *inputs, "-o", scores, "-g", 0)
    assert json.loads(scores.read_text())[case.SCORE] == 1.0

    run("-m", "spacy", "mmrn", "predict", *inputs, tmp_path / "gpu.jsonl", "-g", 0)
    run("-m", "spacy", "mmrn", "predict", *inputs, tmp_path / "cpu.jsonl", CUDA_VISIBLE_DEVICES="")
    assert decisions(tmp_path / "gpu.jsonl") == decisions(tmp_path / "cpu.jsonl")
    if not suffix:  # spacy-transformers makes copies of its own
        assert run("-c", COUNT_COPIES, *inputs).strip() == "1"
