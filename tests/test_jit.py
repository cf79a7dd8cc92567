import importlib
import sys


def test_a_cached_kernel_follows_a_change_in_a_module_that_it_imports(tmp_path, monkeypatch):
    (package := tmp_path / "upgraded").mkdir()
    (package / "user.py").write_text(
        "from spacy_mmrn.jit import kernel\nfrom .limits import LIMIT\n"
        "@kernel\ndef limit():\n    return LIMIT\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    for limit in (1, 22):
        (package / "limits.py").write_text(f"LIMIT = {limit}")
        importlib.import_module("spacy_mmrn.jit")._checksum.cache_clear()
        assert importlib.import_module("upgraded.user").limit() == limit
        del sys.modules["upgraded.user"], sys.modules["upgraded.limits"]
