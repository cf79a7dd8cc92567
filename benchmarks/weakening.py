"""Cheap labels derived from full ones, as lines of the corpus format. All of it is seeded."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import spacy
import srsly

from spacy_mmrn.corpus import NIL, GoldSpan, Mention, Record
from spacy_mmrn.corpus.examples import mark_names, pipeline_input
from spacy_mmrn.corpus.names import NameFinder

Line = dict[str, Any]


def line(record: Record, **labels: Any) -> Line:
    return {"text": record.text, "tokens": record.words, **labels}


def spans(marked: Iterable[GoldSpan]) -> list[Line]:
    return [span._asdict() for span in marked]


def full(record: Record) -> Line:
    return line(record, spans=spans(record.supervision.spans))


def some_spans(record: Record, share: float, rng: random.Random) -> Line:
    kept = (span for span in record.supervision.spans if rng.random() < share)
    return line(record, spans=spans(kept), partial=True)


def names_in(record: Record) -> list[Mention]:
    return [Mention(record.text[s.start : s.end], s.label) for s in record.supervision.spans]


def mentions(record: Record) -> Line:
    return line(record, mentions=[name._asdict() for name in sorted(set(names_in(record)))])


def name_list(records: Iterable[Record], share: float) -> list[Mention]:
    """The most frequent names, each with its commonest label."""
    counts = Counter(name for record in records for name in names_in(record))
    labels = {name.text: name.label for name, _ in reversed(counts.most_common())}
    texts = Counter(name.text for name in counts.elements())
    return [Mention(text, labels[text]) for text, _ in texts.most_common(round(share * len(texts)))]


def listed_names(nlp: spacy.Language, record: Record, finder: NameFinder) -> Line:
    raw = Record(record.text, words=record.words, spaces=record.spaces)
    found = mark_names(nlp, raw, finder).supervision.mentions
    return line(record, mentions=[name._asdict() for name in found], partial=True)


def verdicts(nlp: spacy.Language, records: Sequence[Record], count: int) -> list[Line]:
    """Accept or reject a model's least certain entities. A line holds a document's verdicts."""
    docs = nlp.pipe(pipeline_input(nlp, record) for record in records)
    asked = sorted(
        (ent._.mmrn.confidence, number, GoldSpan(ent.start_char, ent.end_char, ent.label_))
        for number, doc in enumerate(docs)
        for ent in doc.ents
    )
    lines: dict[int, Line] = {}
    for _, number, span in asked[:count]:
        answer = "accept" if span in records[number].supervision.spans else "reject"
        own = lines.setdefault(number, line(records[number], spans=[]))
        own["spans"].append(span._asdict() | {"answer": answer})
    return list(lines.values())


def entities(
    record: Record, rng: random.Random, ids: Sequence[str], kept: float, wrong: float
) -> Line:
    """A share of the document's ids and, for a share `wrong` of those, one drawn from `ids`."""
    own = sorted({link.kb_id for link in record.supervision.links or ()} - {NIL})
    own = [id for id in own if rng.random() < kept]
    added = [rng.choice(ids) for _ in own if rng.random() < wrong]
    return line(record, entities=sorted({*own, *added}), partial=kept < 1)


def save(lines: Iterable[Line], path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    srsly.write_jsonl(path, lines)
    return path
