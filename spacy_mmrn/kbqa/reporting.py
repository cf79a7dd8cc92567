"""From ranked queries to the plain data that `kb.results` reads."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc

from ..arrays import Floats
from ..kb import rdf
from ..kb.execution import judge, predecessors
from ..kb.literals import Kind
from ..kb.query import Step, Term
from ..kb.results import RESULT_VERSION
from ..kb.steps import COMPARISONS, HOPS, Op
from .questions import spell_bound
from .schema import Schema
from .space import Queries

ALTERNATIVE_ANSWERS = 10  # of each alternative, this many answers are stored
NO_TOPIC = "The question names nothing that the knowledge base can answer it from."
NO_MATCH = "Nothing in the knowledge base matches the query."


class Choice(NamedTuple):
    """The best of a question's queries that give one set of answers."""

    path: int
    features: tuple[float, float]  # for calibration


def declined(reason: str) -> dict[str, Any]:
    return {"version": RESULT_VERSION, "query": None, "reason": reason}


def choose(queries: Queries, n_questions: int, k: int) -> list[list[Choice]]:
    """Each question's `k` likeliest sets of answers. Queries that agree pool their probability."""
    paths, endings = queries.paths, queries.last_moves
    states = queries.frontier.states.take(endings["state"])
    is_count, sizes = endings["op"] == Op.COUNT, states["end"] - states["start"]
    outcomes = np.where(is_count, sizes + 1, states["digest"]).tolist()
    steps, order = queries.step_scores.exp().tolist(), np.argsort(-paths.scores, kind="stable")
    items, scores = paths.items.tolist(), paths.scores.tolist()
    groups: list[dict[int, list[float]]] = [{} for _ in range(n_questions)]
    peaks: dict[int, float] = {}
    for path in order.tolist():
        group = groups[items[path]].setdefault(outcomes[path], [0.0, 0.0, path])
        group[0] += math.exp(scores[path] - peaks.setdefault(items[path], scores[path]))
        group[1] += steps[path]
    chosen = []
    for outcomes_of in groups:
        total = sum(group[0] for group in outcomes_of.values())
        best = sorted(outcomes_of.values(), key=lambda group: -group[0])[:k]
        chosen.append([Choice(int(path), (_logit(w / total), _logit(p))) for w, p, path in best])
    return chosen


def _logit(probability: float) -> float:
    return math.log((probability + 1e-3) / (1 + 1e-3 - min(probability, 1.0)))


class Reporter:
    def __init__(self, schema: Schema, queries: Queries, calibrate: Callable[[Floats], Floats]):
        self.kb, self.graph, self.queries = schema.kb, schema.graph, queries
        self.schema, self.calibrate = schema, calibrate

    def report(self, doc: Doc, choices: list[Choice], threshold: float) -> dict[str, Any]:
        if not choices or not len(self._moves(choices[0])[:-1]):
            return declined(NO_TOPIC)
        confidences = self.calibrate(np.array([choice.features for choice in choices])).tolist()
        if confidences[0] < threshold:
            return declined(
                f"The best query's confidence, {confidences[0]:.2f}, "
                f"is under the threshold of {threshold:g}."
            )
        best, *others = (
            self._describe(doc, moves, min(confidence, confidences[0]), is_best=rank == 0)
            for rank, confidence in enumerate(confidences)
            if len(moves := self._moves(choices[rank])) > 1
        )
        best["alternatives"] = others
        reason = None if best["answers"] else NO_MATCH
        return {"version": RESULT_VERSION, "query": best, "reason": reason}

    def _moves(self, choice: Choice) -> np.ndarray:
        moves = self.queries.moves.take(self.queries.paths[choice.path])
        return moves[1:] if moves[0]["op"] == Op.NO_TOPIC else moves

    def _describe(
        self, doc: Doc, moves: np.ndarray, confidence: float, *, is_best: bool
    ) -> dict[str, Any]:
        kb, first, last = self.kb, moves[0], moves[-1]
        nodes, state = self.queries.answer_nodes(kb, last), self.queries.frontier.states[last["state"]]
        is_count = last["op"] == Op.COUNT
        # A stop is worth writing only if it leaves mediators out.
        written = moves if is_count or len(nodes) < state["end"] - state["start"] else moves[:-1]
        answers = self.queries.answers(kb, last, None if is_best else ALTERNATIVE_ANSWERS)
        topic = None
        if first["op"] == Op.TOPIC:
            node, tokens = int(first["argument"]), int(first["quoted"])
            mention = doc[(tokens & -tokens).bit_length() - 1 : tokens.bit_length()]
            topic = [kb.ids[node], kb.names[node], mention.start_char, mention.end_char]
        data = {
            "steps": [step.to_stored() for step in write_steps(self.schema, written)],
            "topic": topic,
            "answers": [list(answer) for answer in answers],
            "n_answers": 1 if is_count else len(nodes),
            "confidence": confidence,
            "cut_short": bool(state["cut_short"]),
        }
        return data | self._support(moves[:-1], nodes) if is_best else data

    def _support(self, moves: np.ndarray, nodes: np.ndarray) -> dict[str, Any]:
        """For each step, the two ends of the triple that it uses for each of `nodes`."""
        kb, rows = self.kb, {}  # type: ignore[var-annotated]
        support = [
            [position, *([rows.setdefault(n, len(rows)) for n in end.tolist()] for end in ends)]
            for position, *ends in self._trace(moves, nodes)
        ]
        named = [
            [kb.ids[n], kb.names[n]] if n >= 0 else [kb.type_ids[~n], kb.type_names[~n]]
            for n in rows
        ]
        return {"nodes": named, "support": support[::-1]}

    def _trace(self, moves: np.ndarray, nodes: np.ndarray) -> Iterator[Any]:
        """Walk back from the answers. Type t is written as ~t."""
        fields = moves[["op", "relation", "argument", "low", "high", "state"]].tolist()
        for position, (op, relation, argument, low, high, state) in reversed([*enumerate(fields)]):
            if op in HOPS:
                before = predecessors(self.graph, self.queries.nodes(state), relation, nodes)
                yield position, before, nodes
                nodes = before
            elif op in (Op.MEMBERS, Op.TYPE):
                yield position, nodes, np.full(len(nodes), ~argument)
            elif Op.HAS <= op < Op.MOST:
                yield position, nodes, judge(self.graph, nodes, op, relation, argument, low, high)[1]


def write_steps(schema: Schema, moves: np.ndarray) -> list[Step]:
    kb, steps = schema.kb, []
    for number, relation, argument, low in moves[["op", "relation", "argument", "low"]].tolist():
        op, predicate, term = Op(number), None, None
        if op in (Op.MEMBERS, Op.TYPE):
            predicate = Term("type", "type", str(rdf.type_predicate(kb)))
            iri = str(rdf.type_term(kb, argument))
            term = Term(kb.type_ids[argument], kb.type_names[argument], iri)
        elif argument >= 0:
            term = Term(kb.ids[argument], kb.names[argument], str(rdf.node_term(kb, argument)))
        if relation >= 0:
            predicate = schema.relation_term(relation // 2)
        elif op == Op.STOP:
            predicate = Term("name", "name", f"<{rdf.LABEL}>")
        dated = Op.WITHIN <= op < Op.MOST and bool(schema.graph.scales[relation] == Kind.DATE)
        bound = spell_bound(low, dated=dated) if op in COMPARISONS and term is None else None
        steps.append(Step(op, predicate, relation >= 0 and relation % 2 == 1, term, bound, dated))
    return steps
