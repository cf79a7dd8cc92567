import gc
import multiprocessing
from pathlib import Path

import pytest
import torch
from hypothesis import settings

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")
# The models here are tiny, and test workers share the cores.
torch.set_num_threads(1)
# Else each process of `nlp.pipe(n_process=2)` spends seconds on these imports.
multiprocessing.set_forkserver_preload(["spacy", "spacy_mmrn.pipe", "numba.np.arrayobj"])


def pytest_collection_modifyitems(items):
    """These need few kernels, so they run while CI's other process compiles the rest."""
    items.sort(key=lambda item: item.path.parent.name not in ("corpus", "encoders", "ner"))


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that torch and spaCy have imported


@pytest.fixture(scope="session")
def shared_data():
    """The public corpora, where they lie beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the public corpora in ../shared/data")
    return SHARED_DATA
