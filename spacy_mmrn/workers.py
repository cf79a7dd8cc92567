"""An ordered, streaming map over processes, none of which hangs if another dies."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import Any

from .errors import MmrnError

JOBS_AHEAD = 3  # for each process

_work: Callable[[Any], Any]


def map_in_processes[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], n_process: int
) -> Iterator[Result]:
    """`work` reaches each process once, so it may hold a pipeline."""
    jobs = iter(jobs)
    # The first job runs here, so that forked workers inherit whatever it compiles and caches.
    yield from map(work, islice(jobs, 1 if n_process > 1 else None))
    # Python's default would start each worker afresh, with its own copy of the vectors.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    pool = ProcessPoolExecutor(n_process, context, _start_worker, (work,))
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(_do, job))
            if len(pending) >= JOBS_AHEAD * n_process:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool:
        raise MmrnError("A worker process died. If memory ran out, use fewer.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Any], Any]) -> None:
    import torch

    global _work
    _work = work
    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent deals with Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(job: Any) -> Any:
    return _work(job)
