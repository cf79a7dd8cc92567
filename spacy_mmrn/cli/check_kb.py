"""What `spacy mmrn check` does with a knowledge base: unknown names, and search ceilings."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from rapidfuzz import fuzz, process
from spacy.language import Language
from spacy.training import Example

from ..corpus import NIL, Record
from ..corpus.audit import Audit
from ..evaluation.verdicts import f_score
from ..linker.candidates import CandidateFinder
from ..linker.unlisted import explain_unlisted

# Each search reads every name in the knowledge base.
_NAMES_GIVEN_NEAR_MATCHES = 100
_MATCHES_SHOWN = 3

Cases = Sequence[tuple[Record, Example]]


class KbAudit:
    def __init__(self, nlp: Language, path: Path, audit: Audit) -> None:
        owner: Any = nlp.add_pipe("mmrn_kb")
        owner.load(path)
        self.nlp, self.kb, self.audit = nlp, owner.kb, audit
        self._links = self._links_found = 0
        self._best_answers: list[float] = []
        self._suggestions: dict[str, str] = {}

    def add(self, cases: Cases) -> None:
        for record, _ in cases:
            self._check_names(record)
        if linked := [case for case in cases if case[0].supervision.links]:
            self._check_links(linked)
        if answered := [case for case in cases if case[0].supervision.answers]:
            self._check_answers(answered)

    def ceilings(self) -> list[str]:
        lines = []
        if self._links:
            recall = self._links_found / self._links
            lines.append(
                f"Candidate recall is {recall:.1%} of {self._links:,} links, so link F1 can reach "
                f"{f_score(1, recall):.1%} before aliases are learned from training."
            )
        if self._best_answers:
            lines.append(
                f"The best queries found for {len(self._best_answers):,} questions have an average "
                f"F1 of {fmean(self._best_answers):.1%}."
            )
        return lines

    def _check_names(self, record: Record) -> None:
        labels = record.supervision
        for name in labels.entities or ():
            if nodes := self.kb.find_entities(name):
                self._check_ambiguity(record, name, nodes)
            else:
                self._report("Unknown names", record, self._describe_unlisted(name))
        for name in labels.answers or ():
            if nodes := self.kb.find(name):
                self._check_ambiguity(record, name, nodes)
            elif "," in name and all(self.kb.find(part.strip()) for part in name.split(",")):
                self._report("Unknown names", record, f"{name!r} is a list: separate it with |")
            # A whole number may be a count, which no knowledge base holds.
            elif not (name.isdecimal() and labels.answers == (name,)):
                self._report("Unknown names", record, f"{name!r}{self._suggest(name)}")

    def _check_ambiguity(self, record: Record, name: str, nodes: list[int]) -> None:
        # A number and a text may be written alike, and are then the same answer.
        if len(ids := list(dict.fromkeys(self.kb.ids[node] for node in nodes))) > 1:
            shown = ", ".join(ids[:_MATCHES_SHOWN])
            self._report("Ambiguous names", record, f"{name!r} fits {len(ids)}, such as {shown}")

    def _describe_unlisted(self, name: str) -> str:
        hint = explain_unlisted(self.kb, name)
        return f"{name!r} {hint}" if hint else f"{name!r}{self._suggest(name)}"

    def _check_links(self, cases: Cases) -> None:
        candidates = self._finder([example.predicted for _, example in cases])
        columns = (candidates.starts.tolist(), candidates.ends.tolist(), candidates.nodes.tolist())
        proposed = set(zip(*columns, strict=True))
        for (record, example), first in zip(cases, candidates.bounds.tolist(), strict=False):
            for link in record.supervision.links or ():
                if link.kb_id in (None, NIL):
                    continue
                node, span = self.kb.node(link.kb_id), example.predicted.char_span(*link[:2])
                self._links += 1
                if node is None:
                    self._report("Unknown ids", record, self._describe_unlisted(link.kb_id))
                elif span is not None and (first + span.start, first + span.end, node) in proposed:
                    self._links_found += 1
                elif span is not None:  # otherwise it is listed as off token boundaries
                    self._report(
                        "Links with no candidate", record, f"{span.text!r} to {link.kb_id}"
                    )

    def _check_answers(self, cases: Cases) -> None:
        rewards = self._answerer.best_rewards([example for _, example in cases])
        for (record, _), best in zip(cases, rewards, strict=True):
            if best is not None:
                self._best_answers.append(best)
                if not best:
                    self._report("Questions that no query answers", record, f"{record.text!r:.100}")

    def _report(self, kind: str, record: Record, problem: str) -> None:
        self.audit.report(kind, f"{record.place}: {problem}")

    def _suggest(self, name: str) -> str:
        if name not in self._suggestions and len(self._suggestions) < _NAMES_GIVEN_NEAR_MATCHES:
            matches = process.extract(
                name.casefold(),
                self._names,
                scorer=fuzz.ratio,
                limit=_MATCHES_SHOWN,
                score_cutoff=75,
            )
            near = ", ".join(f"{self.kb.names[n]!r} ({self.kb.ids[n]})" for _, _, n in matches)
            self._suggestions[name] = near and f" is near {near}"
        return self._suggestions.get(name, "")

    @cached_property
    def _names(self) -> list[str]:
        return [name.casefold() for name in self.kb.names]

    @cached_property
    def _finder(self) -> CandidateFinder:
        return CandidateFinder(self.kb, values=False)

    @cached_property
    def _answerer(self) -> Any:
        return self.nlp.add_pipe("mmrn_kbqa")
