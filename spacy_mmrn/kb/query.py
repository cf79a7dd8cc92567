"""Query graphs that stand on their own: they name what they use, and need no knowledge base."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .steps import COMPARISONS, HOPS, Op


class Term(NamedTuple):
    """A node, a relation or a type."""

    id: str
    name: str
    sparql: str


class Step(NamedTuple):
    op: Op
    relation: Term | None = None  # for a type, the predicate that gives one; for STOP, a name's
    backward: bool = False
    argument: Term | None = None  # a node or a type
    bound: str | None = None  # a number or a date to compare with, in its canonical spelling
    dated: bool = False  # the relation leads to dates, not numbers

    @classmethod
    def from_stored(cls, stored: Sequence[Any]) -> Step:
        op, relation, backward, argument, bound, dated = stored
        relation, argument = (term and Term(*term) for term in (relation, argument))
        return cls(Op[op], relation, backward, argument, bound, dated)

    def to_stored(self) -> tuple[Any, ...]:
        return self.op.name, *self[1:]

    @property
    def relation_name(self) -> str:
        return self.relation.id if self.relation else ""

    @property
    def argument_name(self) -> str:
        return self.argument.name or self.argument.id if self.argument else self.bound or ""

    @property
    def extreme(self) -> str:
        """A superlative's word."""
        if self.op in (Op.MOST, Op.FEWEST):
            return self.op.name.lower()
        words = ("last", "first") if self.dated else ("largest", "smallest")
        return words[self.op == Op.SMALLEST]


def variable_names(steps: Sequence[Step]) -> list[str]:
    """A name for each node of the chain. The last, the answer's, is x."""
    first = 0 if steps[0].op == Op.TOPIC else 1
    return [*(f"y{first + hop}" for hop in range(sum(step.op in HOPS for step in steps))), "x"]


def lambda_form(steps: Sequence[Step]) -> str:
    """The query in the lambda calculus, as in the paper's figure 2."""
    names = iter(variable_names(steps))
    node, topic = next(names), ""
    bound: list[str] = []
    clauses: list[str] = []

    def abstraction() -> str:
        quantifiers = "".join(f"∃{variable}. " for variable in bound)
        return f"λ{node}. {quantifiers}{' ∧ '.join(clauses)}"

    def atom(step: Step, other: str) -> str:
        subject, target = (other, node) if step.backward else (node, other)
        return f"{step.relation_name}({subject}, {target})"

    for position, step in enumerate(steps):
        quoted = repr(step.argument_name)
        if step.op == Op.TOPIC:
            topic = quoted
            if starts_with_hop(steps):
                node = topic
            else:
                clauses.append(f"{node} = {topic}")
        elif step.op in (Op.MEMBERS, Op.TYPE):
            clauses.append(f"type({node}, {quoted})")
        elif step.op in HOPS:
            following = next(names)
            clauses.append(atom(step, following))
            bound += [] if node == topic else [node]
            node = following
            clauses += [f"{node} ≠ {topic}"] if step.op == Op.OTHERS else []
        elif step.op == Op.HAS:
            clauses.append(atom(step, quoted))
        elif step.op in COMPARISONS:
            limit = step.bound or f"{step.relation_name}({quoted})"
            clauses.append(f"{step.relation_name}({node}) {COMPARISONS[step.op]} {limit}")
        elif step.op == Op.COUNT:
            return f"count({abstraction()})"
        elif step.op != Op.STOP:
            measure = f"{step.relation_name}({node})"
            if step.op in (Op.MOST, Op.FEWEST):
                measure = f"count(λv{position}. {atom(step, f'v{position}')})"
            choose = "argmax" if step.op in (Op.LARGEST, Op.MOST) else "argmin"
            clauses, bound = [f"{node} ∈ {choose}({abstraction()}, λ{node}. {measure})"], []
    return abstraction()


def starts_with_hop(steps: Sequence[Step]) -> bool:
    """Whether the topic can be written in place, with no variable of its own."""
    following = next((step for step in steps[1:] if step.op != Op.HAS), None)
    return following is not None and following.op in HOPS
