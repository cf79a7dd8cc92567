"""`mmrn_kb`: the component that owns a pipeline's knowledge base."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..errors import MmrnError
from .build import Row, from_rows, load_kb
from .store import KnowledgeBase


class KnowledgeBasePipe:
    """Leaves documents as they are. The components that need the knowledge base ask it."""

    # Whenever a pipeline changes, spaCy shows each later component to one that has these
    # attributes. That is how a linker sourced from another pipeline comes to use this one's KB.
    model, listeners, listening_components = None, (), ()

    def __init__(self, nlp: Language, name: str) -> None:
        self.nlp, self.name = nlp, name
        self.listener_map: dict[str, Any] = {}
        self._kb: KnowledgeBase | None = None

    def add_listener(self, listener: Any, component_name: str) -> None:
        """No model listens to this component."""

    def remove_listener(self, listener: Any, component_name: str) -> bool:
        return False

    def find_listeners(self, component: Any) -> None:
        # spaCy doesn't tell a sourced component of its new pipeline, but that is the caller here.
        if isinstance(caller := sys._getframe(1).f_locals.get("self"), Language):
            self.nlp = caller
        finder = getattr(component, "find_kb", None)
        if isinstance(finder, KnowledgeBaseFinder) and finder.owner == self.name:
            finder.nlp = self.nlp

    def __call__(self, doc: Doc) -> Doc:
        return doc

    @property
    def kb(self) -> KnowledgeBase:
        if self._kb is None:
            raise MmrnError(
                f"'{self.name}' has no knowledge base. Train with --paths.kb FOLDER, "
                f"or call nlp.get_pipe('{self.name}').load(FOLDER)."
            )
        return self._kb

    @kb.setter
    def kb(self, kb: KnowledgeBase) -> None:
        self._kb = kb

    def load(self, path: str | Path) -> None:
        """Take another knowledge base, built or as tables. Nothing needs retraining."""
        self._kb = load_kb(path)

    def add(
        self, entities: Iterable[Row] = (), triples: Iterable[Row] = (), aliases: Iterable[Row] = ()
    ) -> None:
        """Add rows, as `from_rows` takes them. Saving the pipeline keeps them."""
        self._kb = from_rows(entities, triples, aliases, base=self._kb)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        path: str | Path | None = None,
    ) -> None:
        if path is not None:
            self.load(path)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        if self._kb is not None:
            self._kb.save(path)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> KnowledgeBasePipe:
        if Path(path).exists():
            self._kb = KnowledgeBase.open(path)
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return b"" if self._kb is None else self._kb.to_bytes()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> KnowledgeBasePipe:
        self._kb = KnowledgeBase.from_bytes(data) if data else None
        return self


class KnowledgeBaseFinder:
    """Gives the knowledge base that the pipeline holds now. A component keeps it as `find_kb`."""

    def __init__(self, nlp: Language, owner: str, user: str) -> None:
        self.nlp, self.owner, self.user = nlp, owner, user

    def __call__(self) -> KnowledgeBase:
        return self.pipe.kb

    @property
    def pipe(self) -> KnowledgeBasePipe:
        pipe = dict(self.nlp.components).get(self.owner)
        if not isinstance(pipe, KnowledgeBasePipe):
            raise MmrnError(
                f"'{self.user}' needs a knowledge base, but the pipeline has no component "
                f"'{self.owner}'. Add it: nlp.add_pipe('mmrn_kb', first=True).load(FOLDER)."
            )
        return pipe
