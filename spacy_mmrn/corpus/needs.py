"""Whether a corpus holds the labels that a pipeline is trained and scored on."""

from collections.abc import Callable
from dataclasses import dataclass, field

from spacy.language import Language
from spacy.training import Example

from ..errors import InputError
from ..files import AnyPath, warn_once
from .examples import LostSpan, make_example
from .records import NIL, Record, Supervision

_LOST_SPANS_SHOWN = 10


@dataclass(frozen=True)
class _Kind:
    description: str
    is_known: Callable[[Supervision], bool]
    has_positive: Callable[[Supervision], bool]


# By the prefix of a score's name: ents_f, links_f, answers_f.
_KINDS = {
    "ents": _Kind('"spans"', lambda labels: labels.spans is not None, lambda s: bool(s.spans)),
    "links": _Kind(
        '"spans" with a "kb_id"',
        lambda labels: labels.links is not None,
        lambda labels: any(span.kb_id != NIL for span in labels.links or ()),
    ),
    "answers": _Kind(
        '"answers"', lambda labels: labels.answers is not None, lambda labels: bool(labels.answers)
    ),
}


@dataclass(frozen=True)
class Needs:
    """The kinds of label behind a pipeline's weighted scores. With none, any line will do."""

    kinds: tuple[_Kind, ...]

    @classmethod
    def of(cls, nlp: Language) -> "Needs":
        weights = nlp.config["training"]["score_weights"]
        prefixes = sorted({name.partition("_")[0] for name, weight in weights.items() if weight})
        if not set(prefixes) <= set(_KINDS):
            return cls(())  # another component's score, whose labels are not ours to judge
        return cls(tuple(_KINDS[prefix] for prefix in prefixes))

    def met_by(self, labels: Supervision) -> bool:
        return not self.kinds or any(kind.is_known(labels) for kind in self.kinds)

    def has_positive(self, labels: Supervision) -> bool:
        return not self.kinds or any(kind.has_positive(labels) for kind in self.kinds)

    def __str__(self) -> str:
        return " or ".join(kind.description for kind in self.kinds) or "labels"


@dataclass
class Tally:
    """What one pass over a corpus could not use."""

    needs: Needs
    documents: int = 0
    positives: int = 0
    unlabelled: int = 0
    first_unlabelled: str = ""
    lost: int = 0
    first_lost: list[LostSpan] = field(default_factory=list)

    def make_example(self, nlp: Language, record: Record) -> Example:
        self.documents += 1
        self.positives += self.needs.has_positive(record.supervision)
        if not self.needs.met_by(record.supervision):
            self.unlabelled += 1
            self.first_unlabelled = self.first_unlabelled or record.place
        return make_example(nlp, record, on_lost=self._count_lost)

    def _count_lost(self, span: LostSpan) -> None:
        self.lost += 1
        if len(self.first_lost) < _LOST_SPANS_SHOWN:
            self.first_lost.append(span)

    def report(self, path: AnyPath, purpose: str) -> None:
        """Raise if nothing was of use for this purpose; otherwise warn of what was not."""
        if not self.positives:
            message = f"none of the {self.documents:,} documents for {purpose} has {self.needs}"
            raise InputError(message, path)
        self.warn(purpose)

    def warn(self, purpose: str) -> None:
        if self.unlabelled:
            warn_once(
                f"{self.unlabelled:,} of the {self.documents:,} documents for {purpose} have no "
                f"{self.needs}, or were rejected or ignored. The first is {self.first_unlabelled}."
            )
        if self.lost:
            shown = "".join(f"\n  {span}" for span in self.first_lost)
            warn_once(
                f"{self.lost:,} spans for {purpose} can't be entities. Their tokens are "
                "trained as unknown, and they are scored as missed. "
                f"`spacy mmrn check` lists them all.{shown}"
            )
