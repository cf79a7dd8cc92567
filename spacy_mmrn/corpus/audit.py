"""What a corpus holds, and what of it would be lost or mislead."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from spacy.language import Language
from spacy.training import Example

from .examples import LostSpan, make_example
from .records import UNLABELLED, Record, Supervision


class Audit:
    """Counts documents one by one. Its memory grows only with their number and their problems."""

    def __init__(self) -> None:
        self.documents = self.words = self.longest = self.repeated = 0
        self.fields: Counter[str] = Counter()
        self.labels: Counter[str] = Counter()
        self.problems: dict[str, list[str]] = {}
        # By a text's key: where it first stood, and a hash of its labels there.
        self._seen: dict[bytes, tuple[str, int]] = {}

    def add(self, nlp: Language, record: Record) -> Example:
        lost: list[LostSpan] = []
        example = make_example(nlp, record, on_lost=lost.append)
        for span in lost:
            self.report("Spans that can't be entities", str(span))
        self.documents += 1
        self.words += len(example)
        self.longest = max(self.longest, len(example))
        self.labels.update(span.label or UNLABELLED for span in record.supervision.spans or ())
        self.labels.update(name.label or UNLABELLED for name in record.supervision.mentions or ())
        self.labels.update(turn.label or "" for turn in record.supervision.topics or ())
        self.labels.update(filter(None, [record.supervision.label]))
        self.labels.update(triple.relation for triple in record.supervision.triples or ())
        known = list(_known_fields(record.supervision))
        self.fields.update(known)
        if not known:
            self.report("Documents with no labels, or rejected or ignored", record.place)
        self._check_repeat(record)
        return example

    def check_overlap(self, dev: Record) -> None:
        if first := self._seen.get(dev.text_key()):
            self.report("Dev texts that are also trained on", f"{dev.place} repeats {first[0]}")

    def report(self, kind: str, problem: str) -> None:
        self.problems.setdefault(kind, []).append(problem)

    def _check_repeat(self, record: Record) -> None:
        key, labels = record.text_key(), hash(replace(record.supervision, id=None).to_json())
        if key not in self._seen:
            self._seen[key] = record.place, labels
            return
        self.repeated += 1
        place, first_labels = self._seen[key]
        if labels != first_labels and not record.supervision.partial:
            self.report("Texts repeated with other labels", f"{record.place} repeats {place}")


def _known_fields(labels: Supervision) -> Iterator[str]:
    for name in (
        "spans",
        "mentions",
        "entities",
        "answers",
        "graph",
        "feedback",
        "label",
        "turns",
        "triples",
        "pair",
    ):
        if getattr(labels, name) is not None:
            yield name
    if labels.links:
        yield "kb_id"
    if labels.rejected:
        yield "rejected spans"
    if labels.partial:
        yield "partial"
