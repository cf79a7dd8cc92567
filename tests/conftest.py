from pathlib import Path

import pytest
import torch
from hypothesis import settings

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
# The models here are tiny, and test workers share the cores.
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def shared_data():
    """The public corpora, where they lie beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the public corpora in ../shared/data")
    return SHARED_DATA
