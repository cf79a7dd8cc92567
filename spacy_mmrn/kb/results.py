"""Typed views of the plain data that `mmrn_kbqa` leaves on a Doc. They need no knowledge base."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import MmrnError
from .picture import to_svg
from .query import Step, lambda_form
from .sparql import to_sparql

RESULT_VERSION = 1


class Answer(NamedTuple):
    """A literal's id and name are both its text."""

    id: str
    name: str


class Fact(NamedTuple):
    subject: Answer
    relation: str
    object: Answer


class Topic(NamedTuple):
    """The entity that a query starts from, and the characters of the question that name it."""

    id: str
    name: str
    start: int
    end: int


@dataclass(frozen=True, repr=False)
class Query:
    """A query graph with what it returned. Its SPARQL, formula and picture are made on request."""

    data: Mapping[str, Any]

    @property
    def steps(self) -> list[Step]:
        return [Step.from_stored(step) for step in self.data["steps"]]

    @property
    def topic(self) -> Topic | None:
        """None if the query starts from a type."""
        return self.data["topic"] and Topic(*self.data["topic"])

    @property
    def answers(self) -> list[Answer]:
        """An alternative holds only the first few of its `n_answers`."""
        return [Answer(*answer) for answer in self.data["answers"]]

    @property
    def n_answers(self) -> int:
        return self.data["n_answers"]

    @property
    def confidence(self) -> float:
        """The probability that the answers are exactly right."""
        return self.data["confidence"]

    @property
    def cut_short(self) -> bool:
        """Whether a step ran out of its budget, so that the answers may be incomplete or wrong."""
        return self.data["cut_short"]

    @property
    def alternatives(self) -> list[Query]:
        """The next best queries, each with other answers, best first."""
        return [Query(data) for data in self.data.get("alternatives", ())]

    @property
    def support(self) -> dict[str, list[Fact]]:
        """By answer id, the triples of one way from the topic to it. A count has all of its own."""
        if "support" not in self.data:
            return {}
        nodes = [Answer(*node) for node in self.data["nodes"]]
        support: dict[str, dict[Fact, None]] = {answer.id: {} for answer in self.answers}
        ids, steps = list(support), self.steps
        for position, starts, ends in self.data["support"]:
            step = steps[position]
            for row, pair in enumerate(zip(starts, ends, strict=True)):
                subject, target = pair[::-1] if step.backward else pair
                fact = Fact(nodes[subject], step.relation_name, nodes[target])
                support[ids[min(row, len(ids) - 1)]][fact] = None
        return {answer: list(facts) for answer, facts in support.items()}

    @property
    def sparql(self) -> str:
        return to_sparql(self.steps)

    @property
    def lambda_form(self) -> str:
        return lambda_form(self.steps)

    @property
    def svg(self) -> str:
        return to_svg(self.steps)

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON. The picture is left out."""
        return {
            "sparql": self.sparql,
            "lambda_form": self.lambda_form,
            "confidence": self.confidence,
            "cut_short": self.cut_short,
            "topic": self.topic and self.topic._asdict(),
            "answers": [answer._asdict() for answer in self.answers],
            "n_answers": self.n_answers,
            "support": {
                answer: [[fact.subject.id, fact.relation, fact.object.id] for fact in facts]
                for answer, facts in self.support.items()
            },
            "alternatives": [alternative.to_dict() for alternative in self.alternatives],
        }

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"Query({self.lambda_form}, confidence={self.confidence:.2f})"


def store_result(query: Mapping[str, Any] | None, reason: str | None) -> str:
    """One string, which a Doc copies cheaply and the garbage collector needn't visit."""
    return json.dumps({"version": RESULT_VERSION, "query": query, "reason": reason})


class Result:
    """All that is known of one question."""

    def __init__(self, stored: str) -> None:
        self.data = json.loads(stored)
        if self.data["version"] > RESULT_VERSION:
            raise MmrnError("These answers were saved by a newer spacy-mmrn; upgrade it.")

    @property
    def query(self) -> Query | None:
        """None if the question was declined."""
        return self.data["query"] and Query(self.data["query"])

    @property
    def answers(self) -> list[Answer]:
        return self.query.answers if self.query else []

    @property
    def reason(self) -> str | None:
        """Why there are no answers."""
        return self.data["reason"]
