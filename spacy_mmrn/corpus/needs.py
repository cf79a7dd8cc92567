"""Whether a corpus holds the labels that a pipeline is trained and scored on."""

from dataclasses import dataclass, field
from typing import Literal

from spacy.language import Language
from spacy.training import Example

from ..errors import InputError
from ..files import AnyPath, warn_once
from .examples import LostSpan, make_example
from .records import Record, Supervision

Purpose = Literal["training", "scoring"]

_LOST_SPANS_SHOWN = 10

# By the prefix of a score's name: the attributes of `Supervision` that it rests on.
_USED = {
    "ents": ("spans", "mentions", "rejected"),
    "links": ("links", "entities", "rejected"),
    "answers": ("answers", "graph"),
    "class": ("label",),
    "triples": ("triples",),
    "pairs": ("pair",),
}
_DESCRIBED = {"links": '"spans" with a "kb_id"', "pair": '"head", "tail" and "label"'}
_UNSCORED = ("graph",)


@dataclass(frozen=True)
class Needs:
    """The labels of which a document needs one. Where there are none, any document will do."""

    purpose: Purpose
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, nlp: Language, purpose: Purpose) -> Needs:
        """Judge by the scores that have a weight in the pipeline's config."""
        weights = nlp.config["training"]["score_weights"]
        prefixes = sorted({name.partition("_")[0] for name, weight in weights.items() if weight})
        if not set(prefixes) <= set(_USED):
            return cls(purpose)  # another component's score, whose labels are not ours to judge
        names = dict.fromkeys(name for key in prefixes for name in _USED[key])
        if any(getattr(component, "reads_feedback", False) for _, component in nlp.pipeline):
            names["feedback"] = None
        return cls(purpose, tuple(n for n in names if purpose == "training" or n not in _UNSCORED))

    def met_by(self, labels: Supervision) -> bool:
        return not self.names or any(_known(labels, name) for name in self.names)

    def has_positive(self, labels: Supervision) -> bool:
        values = (getattr(labels, name) for name in self.names if name != "rejected")
        return not self.names or any(value not in (None, ()) for value in values)

    def __str__(self) -> str:
        names = (name for name in self.names if name != "rejected")
        fields = (_DESCRIBED.get(name, f'"{name}"') for name in names)
        return " or ".join(fields) or "a text"


def _known(labels: Supervision, name: str) -> bool:
    return bool(labels.rejected) if name == "rejected" else getattr(labels, name) is not None


def describe_fields(first: Record | None) -> str:
    """To end an error about missing labels, which a misnamed column or field often causes."""
    names = ", ".join(f'"{name}"' for name in first.fields) if first else ""
    return names and f". The first has {names:.200}"


@dataclass
class Tally:
    """What one pass over a corpus could not use."""

    needs: Needs
    documents: int = 0
    positives: int = 0
    unlabelled: int = 0
    first_unlabelled: Record | None = None
    lost: int = 0
    first_lost: list[LostSpan] = field(default_factory=list)

    def make_example(self, nlp: Language, record: Record) -> Example:
        self.documents += 1
        self.positives += self.needs.has_positive(record.supervision)
        if not self.needs.met_by(record.supervision):
            self.unlabelled += 1
            self.first_unlabelled = self.first_unlabelled or record
        return make_example(nlp, record, on_lost=self._count_lost)

    def _count_lost(self, span: LostSpan) -> None:
        self.lost += 1
        if len(self.first_lost) < _LOST_SPANS_SHOWN:
            self.first_lost.append(span)

    def report(self, path: AnyPath, names: AnyPath | None = None) -> None:
        """Raise if nothing was of use; otherwise warn of what was not."""
        if not self.positives:
            documents = f"{self.documents:,} documents for {self.needs.purpose}"
            wanted = f"{self.needs}{describe_fields(self.first_unlabelled)}"
            if names and "mentions" in self.needs.names:
                wanted = f"a name from {names}, which must match in case"
            raise InputError(f"none of the {documents} has {wanted}", path)
        self.warn()

    def warn(self) -> None:
        purpose = self.needs.purpose
        if first := self.first_unlabelled:
            warn_once(
                f"{self.unlabelled:,} of the {self.documents:,} documents for {purpose} have no "
                f"{self.needs}, or were rejected or ignored. The first is {first.place}."
            )
        if self.lost:
            shown = "".join(f"\n  {span}" for span in self.first_lost)
            warn_once(
                f"{self.lost:,} spans for {purpose} can't be entities. Those with offsets "
                "train their tokens as unknown, and are scored as missed. "
                f"`spacy mmrn check` lists them all.{shown}"
            )
