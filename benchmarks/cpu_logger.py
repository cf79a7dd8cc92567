"""A training logger that records each evaluation's score beside the CPU time spent so far."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import spacy


@spacy.registry.loggers("benchmarks.CpuLogger.v1")
def create_cpu_logger(path: str) -> Callable[..., Any]:
    def start(nlp: spacy.Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr) -> Any:
        log = Path(path).open("w", buffering=1)  # noqa: SIM115 (closed by spaCy, through `finalize`)

        def log_step(info: dict[str, Any] | None) -> None:
            if info is not None:
                row = {key: info[key] for key in ("epoch", "step", "score")}
                print(json.dumps(row | {"cpu_seconds": time.process_time()}), file=log)

        return log_step, log.close

    return start
