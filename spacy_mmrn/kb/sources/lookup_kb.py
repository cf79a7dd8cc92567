"""spaCy's own knowledge base, as rows."""

from pathlib import Path

from spacy.kb import InMemoryLookupKB
from spacy.vocab import Vocab

from ...errors import InputError
from ...tables import Table
from ..draft import Draft
from ..problems import Problems
from .folder import add_aliases, add_entities

COUNTS_PER_ALIAS = 100  # shared out by the priors


def find_lookup_kb(folder: Path) -> Path | None:
    """Where a saved InMemoryLookupKB is: in this folder, or in this pipeline's entity linker."""
    places = (folder / "contents", *sorted(folder.glob("*/kb/contents")))
    return next((place.parent for place in places if place.is_file()), None)


def read_lookup_kb(folder: Path) -> InMemoryLookupKB:
    kb = InMemoryLookupKB(Vocab(), entity_vector_length=1)
    try:
        kb.from_disk(folder)
    except (OSError, ValueError) as error:
        raise InputError(f"can't be read as an InMemoryLookupKB: {error}", folder) from None
    return kb


def add_lookup_kb(draft: Draft, kb: InMemoryLookupKB, problems: Problems) -> None:
    """That class has no names, so an entity takes its likeliest, then its longest, alias."""
    found = [c for alias in sorted(kb.get_alias_strings()) for c in kb.get_alias_candidates(alias)]
    ranked = sorted(found, key=lambda candidate: (candidate.prior_prob, len(candidate.alias_)))
    best = {candidate.entity_: candidate for candidate in ranked}
    ids = sorted(kb.get_entity_strings())
    entities = {
        "id": ids,
        "name": [best[id].alias_ if id in best else id for id in ids],
        "frequency": [f"{best[id].entity_freq:g}" if id in best else "" for id in ids],
    }
    aliases = {
        "alias": [candidate.alias_ for candidate in found],
        "id": [candidate.entity_ for candidate in found],
        "count": [f"{COUNTS_PER_ALIAS * candidate.prior_prob:.4f}" for candidate in found],
    }
    add_entities(draft, Table.from_columns(entities, "InMemoryLookupKB"), problems)
    add_aliases(draft, Table.from_columns(aliases, "InMemoryLookupKB"), problems)
