"""Registers the component. Every pipeline imports this module, so it stays light."""

from typing import Any

from spacy.language import Language


@Language.factory("mmrn_kb")
def make_kb(nlp: Language, name: str) -> Any:
    from .component import KnowledgeBasePipe

    return KnowledgeBasePipe(nlp, name)
