"""The linker's share of the search: the entities that a question may start from, scored."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import spacy
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Model
from torch import Tensor

from ..errors import MmrnError
from ..kb.store import KnowledgeBase
from ..linker.candidates import CandidateFinder, Candidates
from ..linker.matching import Generator
from .model import QueryScorer
from .questions import Links


class Found(NamedTuple):
    links: Links
    finder: CandidateFinder
    candidates: Candidates | None  # None where another component chose the links

    def score(self, network: QueryScorer, tokens: Tensor, vocab: Vocab) -> Tensor:
        if self.candidates is None or not len(self.candidates):
            return tokens.new_zeros(len(self.links.nodes))
        return network.linker(tokens, self.candidates, self.finder.entities(vocab))


class Topics:
    """Proposes every entity that the words could name; or, `from_ents`, those already linked."""

    def __init__(
        self, kb: KnowledgeBase, generator: Generator, *, from_ents: bool, degrees: bool
    ) -> None:
        self.kb, self.from_ents = kb, from_ents
        self.finder = CandidateFinder(kb, generator, degrees=degrees, values=True)

    def find(self, docs: Sequence[Doc]) -> Found:
        if self.from_ents:
            rows = [
                (question, entity.start, entity.end, node)
                for question, doc in enumerate(docs)
                for entity in doc.ents
                if (node := self.kb.node(entity.kb_id_)) is not None
            ]
            questions, starts, ends, nodes = np.array(rows, np.int64).reshape(-1, 4).T
            links = Links(questions, starts, ends, nodes, np.ones(len(rows)))
            return Found(links, self.finder, None)
        found = self.finder(docs)
        firsts, coverage = found.bounds[found.docs], found.feature("coverage")
        links = Links(found.docs, found.starts - firsts, found.ends - firsts, found.nodes, coverage)
        return Found(links, self.finder, found)


def start_from_linker(model: Model, pipeline: str | Path) -> None:
    """Copy the encoder and the link scorer of a pipeline's `mmrn_linker` into `model`."""
    try:
        nlp = spacy.load(pipeline)
    except OSError as error:
        raise MmrnError(f"The linker to start from can't be loaded: {error}") from None
    names = [name for name, factory in nlp.pipe_factories.items() if factory == "mmrn_linker"]
    if not names:
        raise MmrnError(f"{pipeline} has no mmrn_linker to start from.")
    linker: Any = nlp.get_pipe(names[0])
    shim: Any = model.shims[0]
    try:
        model.get_ref("tok2vec").from_bytes(linker.model.get_ref("tok2vec").to_bytes())
        shim.averaged.linker.load_state_dict(linker.shim.averaged.scorer.state_dict())
    except (RuntimeError, ValueError) as error:
        raise MmrnError(
            f"The linker of {pipeline} has another shape. Give mmrn_kbqa the same `model.tok2vec` "
            f"settings and the same vectors. ({str(error).splitlines()[-1].strip():.200})"
        ) from None
