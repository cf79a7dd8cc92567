"""From ranked queries to the plain data that `kb.results` reads."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from spacy.tokens import Doc

from ..arrays import Floats
from ..kb import rdf
from ..kb.execution import apply_step, judge, predecessors
from ..kb.literals import Kind
from ..kb.query import Step, Term
from ..kb.results import store_result
from ..kb.steps import COMPARISONS, HOPS, Op
from .decision import Choice
from .questions import spell_bound
from .schema import Schema
from .space import Queries, answer_nodes, name_answers

ALTERNATIVE_ANSWERS = 10  # of each alternative, this many answers are stored
NO_TOPIC = "The question names nothing that the knowledge base can answer it from."
NO_MATCH = "Nothing in the knowledge base matches the query."
STEP_FIELDS = ["op", "relation", "argument", "low", "high"]
NO_BUDGET = 2**40  # edges


def declined(reason: str) -> str:
    return store_result(None, reason)


class Reporter:
    def __init__(self, schema: Schema, queries: Queries, calibrate: Callable[[Floats], Floats]):
        self.kb, self.graph, self.queries = schema.kb, schema.graph, queries
        self.schema, self.calibrate = schema, calibrate

    def report(self, doc: Doc, choices: list[Choice], threshold: float) -> str:
        if not choices or not len(self._moves(choices[0])[:-1]):
            return declined(NO_TOPIC)
        calibrated = self.calibrate(np.array([choice.features for choice in choices]))
        confidences = np.minimum.accumulate(calibrated).tolist()  # never above a better query's
        if confidences[0] < threshold:
            return declined(
                f"The best query's confidence, {confidences[0]:.2f}, "
                f"is under the threshold of {threshold:g}."
            )
        best, *others = (
            self._describe(doc, moves, confidence, is_best=rank == 0)
            for rank, confidence in enumerate(confidences)
            if len(moves := self._moves(choices[rank])) > 1
        )
        return store_result(best | {"alternatives": others}, None if best["answers"] else NO_MATCH)

    def _moves(self, choice: Choice) -> np.ndarray:
        moves = self.queries.moves.take(self.queries.paths[choice.path])
        return moves[1:] if moves[0]["op"] == Op.NO_TOPIC else moves

    def _describe(
        self, doc: Doc, moves: np.ndarray, confidence: float, *, is_best: bool
    ) -> dict[str, Any]:
        kb, first, last = self.kb, moves[0], moves[-1]
        state, is_count = self.queries.frontier.states[last["state"]], last["op"] == Op.COUNT
        befores = [self.queries.nodes(row) for row in moves["state"]]
        if is_best and state["cut_short"]:  # the budget bounds the search, not the answer
            befores = self._run_whole(moves, int(state["topic"]))
        nodes = answer_nodes(kb, befores[-1], last["op"])
        # A stop is worth writing only if it leaves mediators out.
        written = moves if is_count or len(nodes) < len(befores[-1]) else moves[:-1]
        answers = name_answers(kb, nodes, last["op"], None if is_best else ALTERNATIVE_ANSWERS)
        topic = None
        if first["op"] == Op.TOPIC:
            node, tokens = int(first["argument"]), int(first["quoted"])
            mention = doc[(tokens & -tokens).bit_length() - 1 : tokens.bit_length()]
            topic = [kb.ids[node], kb.names[node], mention.start_char, mention.end_char]
        data = {
            "steps": [step.to_stored() for step in write_steps(self.schema, written)],
            "topic": topic,
            "answers": answers,
            "n_answers": 1 if is_count else len(nodes),
            "confidence": confidence,
            "cut_short": bool(state["cut_short"]) and not is_best,
        }
        return data | self._support(moves[:-1], befores, nodes) if is_best else data

    def _run_whole(self, moves: np.ndarray, topic: int) -> list[np.ndarray]:
        """The nodes before each move, with no budget."""
        sets = [np.zeros(0, np.int32)]
        for op, relation, argument, low, high in moves[:-1][STEP_FIELDS].tolist():
            step = op, relation, argument, low, high
            sets.append(apply_step(self.graph, sets[-1], topic, *step, NO_BUDGET)[0])
        return sets

    def _support(
        self, moves: np.ndarray, befores: list[np.ndarray], nodes: np.ndarray
    ) -> dict[str, Any]:
        """For each step, the two ends of the triple that it uses for each of `nodes`."""
        kb, rows = self.kb, {}  # type: ignore[var-annotated]
        support = [
            [position, *([rows.setdefault(n, len(rows)) for n in end.tolist()] for end in ends)]
            for position, *ends in self._trace(moves, befores, nodes)
        ]
        named = [
            [kb.ids[n], kb.names[n]] if n >= 0 else [kb.type_ids[~n], kb.type_names[~n]]
            for n in rows
        ]
        return {"nodes": named, "support": support[::-1]}

    def _trace(
        self, moves: np.ndarray, befores: list[np.ndarray], nodes: np.ndarray
    ) -> Iterator[Any]:
        """Walk back from the answers. Type t is written as ~t."""
        fields = moves[STEP_FIELDS].tolist()
        for position, (op, relation, argument, low, high) in reversed([*enumerate(fields)]):
            if op in HOPS:
                before = predecessors(self.graph, befores[position], relation, nodes)
                yield position, before, nodes
                nodes = before
            elif op in (Op.MEMBERS, Op.TYPE):
                yield position, nodes, np.full(len(nodes), ~argument)
            elif Op.HAS <= op < Op.MOST:
                yield (
                    position,
                    nodes,
                    judge(self.graph, nodes, op, relation, argument, low, high)[1],
                )


def write_steps(schema: Schema, moves: np.ndarray) -> list[Step]:
    kb, steps = schema.kb, []
    for number, relation, argument, low in moves[["op", "relation", "argument", "low"]].tolist():
        op, predicate, term = Op(number), None, None
        if op in (Op.MEMBERS, Op.TYPE):
            predicate = Term("type", "type", str(rdf.type_predicate(kb)))
            iri = str(rdf.type_term(kb, argument))
            term = Term(kb.type_ids[argument], kb.type_names[argument], iri)
        elif argument >= 0:
            term = Term(kb.ids[argument], kb.names[argument], rdf.sparql_term(kb, argument))
        if relation >= 0:
            predicate = schema.relation_term(relation // 2)
        elif op == Op.STOP and (named := rdf.name_predicate(kb)) is not None:
            predicate = Term("name", "name", str(named))
        dated = Op.WITHIN <= op < Op.MOST and bool(schema.graph.scales[relation] == Kind.DATE)
        bound = spell_bound(low, dated=dated) if op in COMPARISONS and term is None else None
        steps.append(Step(op, predicate, relation >= 0 and relation % 2 == 1, term, bound, dated))
    return steps
