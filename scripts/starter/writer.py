"""Writing one split's texts and questions. Splits share no wording, country or city."""

import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import srsly

from spacy_mmrn.corpus import NIL

from .world import World

LABELS = {"city": "GPE", "country": "GPE", "continent": "LOC"}

_CHOICE = re.compile(r"\[([^\]]*)\]")
_SLOT = re.compile(r"\{(\w+)\}")


class Name(NamedTuple):
    text: str
    label: str
    kb_id: str


def share[T](items: Sequence[T], split: str) -> list[T]:
    """Seven items in ten are for training, two for the test and one for development."""
    splits = {2: "test", 7: "test", 4: "dev"}
    return [item for i, item in enumerate(items) if splits.get(i % 10, "train") == split]


class Writer:
    def __init__(self, world: World, split: str) -> None:
        self.world, self.split = world, split
        self.random = random.Random(split)
        self.wordings = srsly.read_yaml(Path(__file__).with_name("wordings.yml"))
        with_cities = [c for c in world.of_type("country") if world.follow(c, "^country")]
        self.countries = share(with_cities, split)

    def text(self) -> dict[str, Any]:
        """One or two sentences, with linked spans. People are not in the knowledge base."""
        count = self.random.choice([1, 1, 2])
        return self._fill(" ".join(self._sentence() for _ in range(count)))

    def statement(self) -> dict[str, Any]:
        """A sentence, with its triples."""
        relation, wordings = self.random.choice(list(self.wordings["statements"].items()))
        line = self._fill(f"{_capital(pattern := self._pick(wordings))}.")
        spans = dict(zip(_SLOT.findall(pattern), line["spans"], strict=True))
        names = {slot: line["text"][span["start"] : span["end"]] for slot, span in spans.items()}
        line["triples"] = [
            {"head": names[head], "relation": label, "tail": names[tail]}
            | {"head_span": spans[head], "tail_span": spans[tail]}
            for head, label, tail in [("person", relation, "city"), ("city", "country", "country")]
        ]
        return line

    def _fill(self, pattern: str) -> dict[str, Any]:
        names = {**self._cast(""), **self._cast("other_")}
        text, spans = "", []
        for position, part in enumerate(_SLOT.split(pattern)):
            if position % 2:
                part, label, kb_id = names[part]
                end = len(text) + len(part)
                spans.append({"start": len(text), "end": end, "label": label, "kb_id": kb_id})
            text += part
        return {"text": text, "spans": spans}

    def question(self, kinds: Sequence[dict[str, Any]] = ()) -> dict[str, Any]:
        answers: list[str] = []
        while not answers:
            kind = self.random.choice(kinds or self.wordings["questions"])
            topic = self._cast("")[kind["topic"]]
            answers = self.world.follow(topic.kb_id, *kind["chain"])
        text = self._pick(kind["wordings"]).format(topic=topic.text)
        typed_hastily = self.random.random() < 0.3
        return {"text": text.lower() if typed_hastily else f"{_capital(text)}?", "answers": answers}

    def _sentence(self) -> str:
        opener, ending = self._pick(self.wordings["openers"]), self._pick(self.wordings["endings"])
        opener = self.random.choice([opener, ""])
        ending = self.random.choice([ending, "."])
        return _capital(opener + self._pick(self.wordings["clauses"]) + ending)

    def _cast(self, prefix: str) -> dict[str, Name]:
        """A person, and a city with its country and continent."""
        country = self.random.choice(self.countries)
        cities = self.world.follow(country, "^country")
        sizes = [1 + (self.world.entities[city].population or 0) for city in cities]
        places = {
            "country": country,
            "city": self.random.choices(cities, sizes)[0],
            "continent": self.world.follow(country, "continent")[0],
        }
        names = {
            prefix + kind: Name(self.world.entities[node].name, LABELS[kind], node)
            for kind, node in places.items()
        }
        first, stem = (self._pick(self.wordings[key]) for key in ("first_names", "surname_stems"))
        surname = stem + self._expand(self.wordings["surname_endings"])
        person = f"{first} {surname}"
        return {**names, f"{prefix}person": Name(person, "PERSON", NIL)}

    def _pick(self, wordings: Sequence[str]) -> str:
        return self._expand(self.random.choice(share(wordings, self.split)))

    def _expand(self, wording: str) -> str:
        return _CHOICE.sub(lambda match: self.random.choice(match[1].split("|")), wording)


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
