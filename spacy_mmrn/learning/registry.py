"""Objectives and rewards by name. Only training looks them up, so loading needs no user code."""

from typing import Any

import catalogue

from ..errors import MmrnError

objectives = catalogue.create("spacy_mmrn", "objectives", entry_points=True)
rewards = catalogue.create("spacy_mmrn", "rewards", entry_points=True)


def look_up(registry: catalogue.Registry, name: str) -> Any:
    if name not in registry:
        kind, known = registry.namespace[-1], ", ".join(sorted(registry.get_all()))
        raise MmrnError(
            f"'{name}' is not among the registered {kind} ({known}). "
            "If it is your own, pass the file that registers it with --code."
        )
    return registry.get(name)
