"""Gold query graphs, as a corpus gives them, turned into the search's own moves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import MmrnError
from ..kb.execution import Graph
from ..kb.literals import Kind, normalise
from ..kb.steps import COMPARISONS, EXTREMES, Op
from ..kb.store import KnowledgeBase
from .questions import bounds_of
from .records import Frontier, blank_moves, join_rows, root_frontier
from .transitions import make_moves, mix, set_keys

OPERATORS = {name: op for op, name in (COMPARISONS | EXTREMES).items()}
MAX_STEPS = 16


def parse_graph(kb: KnowledgeBase, arrays: Graph, graph: Mapping[str, Any]) -> np.ndarray:
    """The moves of `{"topic" or "type", "chain", "constraints", "count"}`; see docs/kbqa.md."""
    unknown = set(graph) - {"topic", "type", "chain", "constraints", "count"}
    if unknown or ("topic" in graph) == ("type" in graph):
        raise MmrnError("a graph has a `topic` or a `type`, then `chain`, `constraints`, `count`")
    chain, constraints = graph.get("chain") or [], graph.get("constraints") or []
    if not isinstance(chain, list) or not isinstance(constraints, list):
        raise MmrnError("a graph's `chain` and `constraints` are lists")
    if len(chain) + len(constraints) > MAX_STEPS:
        raise MmrnError(f"a graph has at most {MAX_STEPS} relations and constraints")
    if "topic" in graph:
        start = [blank_moves(1, op=Op.TOPIC, argument=_node(kb, graph["topic"]))]
    else:
        members = blank_moves(1, op=Op.MEMBERS, argument=_type(kb, graph["type"]))
        start = [blank_moves(1, op=Op.NO_TOPIC), members]
    hops = [blank_moves(1, op=Op.FOLLOW, relation=_relation(kb, name)) for name in chain]
    placed = [(-1, move) for move in start] + list(enumerate(hops))
    for constraint in constraints:
        if not isinstance(constraint, dict):
            raise MmrnError(f"a graph's constraint is an object, not {constraint!r:.80}")
        node = constraint.get("node", len(chain) - 1)
        if not isinstance(node, int) or not -1 <= node < len(chain):
            raise MmrnError(
                f"a constraint's `node` is from -1 to {len(chain) - 1}, not {node!r:.80}"
            )
        if constraint.get("operator") != "!=":
            placed.append((node, _constraint(kb, arrays, constraint)))
        elif node >= 0 and constraint.get("value") == graph.get("topic", ()):
            hops[node]["op"] = Op.OTHERS
        else:
            raise MmrnError("a constraint's `!=` takes the topic as its `value`")
    placed.sort(key=lambda pair: (pair[0], min(pair[1]["op"][0], Op.LARGEST)))
    ending = blank_moves(1, op=Op.COUNT if graph.get("count") else Op.STOP)
    return set_keys(join_rows([*(move for _, move in placed), ending]))


def execute(arrays: Graph, moves: np.ndarray, budget: int) -> list[Frontier]:
    """The state before each of a query's moves, and the state after the last."""
    frontiers = [root_frontier(np.zeros(1, np.int32))]
    for at in range(len(moves)):
        frontiers.append(make_moves(arrays, frontiers[-1], moves[at : at + 1], budget))
    return frontiers


def step_identities(states: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """A hash of each move and its place in the chain. Answers settle if a hop omits the topic."""
    plain = moves.copy()
    plain["op"][plain["op"] == Op.OTHERS] = Op.FOLLOW
    return mix(set_keys(plain)["key"].copy(), states["hops"][moves["state"]].astype(np.int64))


def _constraint(kb: KnowledgeBase, arrays: Graph, constraint: Mapping[str, Any]) -> np.ndarray:
    if "type" in constraint:
        return blank_moves(1, op=Op.TYPE, argument=_type(kb, constraint["type"]))
    relation, value = _relation(kb, constraint.get("relation")), constraint.get("value")
    op = OPERATORS.get(str(constraint.get("operator", "=")))
    if op is None:
        raise MmrnError(f"a constraint's `operator` is one of {', '.join(OPERATORS)} and !=")
    scale = arrays.scales[relation]
    if op == Op.WITHIN and not scale:
        return blank_moves(1, op=Op.HAS, relation=relation, argument=_node(kb, value))
    if op < Op.MOST and not scale:
        raise MmrnError(f"{constraint['relation']!r:.80} has no numbers or dates to compare")
    if op in EXTREMES:
        return blank_moves(1, op=op, relation=relation)
    for kind, low, high in bounds_of(normalise(value), is_date=scale == Kind.DATE):
        if kind == scale:
            return blank_moves(1, op=op, relation=relation, low=low, high=high)
    if op not in (Op.ABOVE, Op.BELOW):
        raise MmrnError(f"{value!r:.80} is no {Kind(scale).name.lower()}")
    return blank_moves(1, op=op, relation=relation, argument=_node(kb, value))


def _node(kb: KnowledgeBase, text: Any) -> int:
    nodes = kb.find(str(text))
    if len(nodes) > 1 and len(set(kb.ids.take(np.array(nodes)))) == 1:  # a number and a text
        nodes = [n for n in nodes if (kb.kinds[n] == Kind.TEXT) == isinstance(text, str)] or nodes
    if len(nodes) != 1:
        problem = "names several nodes; give an id" if nodes else "is not in the knowledge base"
        raise MmrnError(f"{text!r:.80} {problem}")
    return nodes[0]


def _type(kb: KnowledgeBase, id: Any) -> int:
    number = kb.type(str(id))
    if number is None:
        raise MmrnError(f"the knowledge base has no type {id!r:.80}")
    return number


def _relation(kb: KnowledgeBase, name: Any) -> int:
    backward = kb.relation(str(name)) is None and str(name).startswith("^")
    number = kb.relation(str(name)[backward:])
    if number is None:
        raise MmrnError(f"the knowledge base has no relation {name!r:.80}")
    return 2 * number + backward
