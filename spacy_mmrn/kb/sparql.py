"""A query graph as SPARQL 1.1, for the knowledge base's RDF export.

Only RDF terms and canonical numbers and dates are written, so no name can alter the query.
"""

from collections.abc import Sequence

from .query import Step, starts_with_hop, variable_names
from .steps import COMPARISONS, HOPS, Op

_XSD = "http://www.w3.org/2001/XMLSchema#"
_DATE_TYPES = ", ".join(f"xsd:{name}" for name in ("date", "dateTime", "gYear", "gYearMonth"))


def to_sparql(steps: Sequence[Step]) -> str:
    """A SELECT query whose one column holds the answers."""
    names = iter(variable_names(steps))
    node, topic, selection = f"?{next(names)}", "", "DISTINCT ?x"
    lines: list[str] = []
    for position, step in enumerate(steps):
        argument = step.argument.sparql if step.argument else ""
        if argument.startswith("{"):  # one literal, in each way that the source wrote it
            lines.append(f"VALUES ?t{position} {argument}")
            argument = f"?t{position}"
        if step.op == Op.TOPIC:
            topic = argument
            if starts_with_hop(steps):
                node = topic
            elif topic.startswith("?"):
                lines.append(f"BIND({topic} AS {node})")
            else:
                lines.append(f"VALUES {node} {{ {topic} }}")
        elif step.op in (Op.MEMBERS, Op.TYPE, Op.HAS):
            lines.append(_triple(node, step, argument))
        elif step.op in HOPS:
            following = f"?{next(names)}"
            lines.append(_triple(node, step, following))
            node = following
            if step.op == Op.OTHERS:
                lines.append(f"FILTER(!sameTerm({node}, {topic}))")
        elif step.op in COMPARISONS:
            lines += _comparison(node, step, position)
        elif step.op == Op.COUNT:
            selection = "(COUNT(DISTINCT ?x) AS ?count)"
        elif step.op == Op.STOP and step.relation is None:
            lines.append("FILTER(!isBlank(?x))")
        elif step.op == Op.STOP:
            lines.append(f"FILTER(isLiteral(?x) || EXISTS {{ {_triple(node, step, '?name')} }})")
        else:
            lines = _extreme(lines, node, step, position)
    prefix = f"PREFIX xsd: <{_XSD}>\n" if any(step.dated for step in steps) else ""
    return prefix + _select(selection, lines)


def _select(selection: str, lines: Sequence[str]) -> str:
    return f"SELECT {selection} WHERE {_group(lines)}"


def _group(lines: Sequence[str]) -> str:
    return "{\n  " + "\n".join(lines).replace("\n", "\n  ") + "\n}"


def _triple(node: str, step: Step, other: str) -> str:
    assert step.relation is not None
    subject, target = (other, node) if step.backward else (node, other)
    return f"{subject} {step.relation.sparql} {target} ."


def _measured(node: str, step: Step, variable: str) -> tuple[list[str], str]:
    """Lines that bind a node's numbers or dates, and the expression by which they are ordered."""
    if step.dated:  # years, months, days and times are ordered together by their ISO text
        test, order = f"DATATYPE({variable}) IN ({_DATE_TYPES})", f"STR({variable})"
    else:
        test, order = f"isNumeric({variable})", variable
    return [_triple(node, step, variable), f"FILTER({test})"], order


def _comparison(node: str, step: Step, position: int) -> list[str]:
    lines, value = _measured(node, step, f"?v{position}")
    if step.argument is not None:
        theirs, limit = _measured(step.argument.sparql, step, f"?w{position}")
        lines += theirs
    else:
        limit = step.bound or ""
        if step.dated:
            value, limit = f"SUBSTR({value}, 1, {len(limit)})", f'"{limit}"'
    return [*lines, f"FILTER({value} {COMPARISONS[step.op]} {limit})"]


def _extreme(lines: list[str], node: str, step: Step, position: int) -> list[str]:
    """Keep every node that ties for the best value among those that `lines` match."""
    if step.op in (Op.LARGEST, Op.SMALLEST):
        measured, value = _measured(node, step, f"?v{position}")
        lines = lines + measured
    else:
        value = f"?n{position}"
        optional = f"OPTIONAL {{ {_triple(node, step, f'?v{position}')} }}"
        counts = f"{node} (COUNT(DISTINCT ?v{position}) AS {value})"
        lines = [_group([f"{_select(counts, [_group(lines), optional])} GROUP BY {node}"])]
    choose = "MAX" if step.op in (Op.LARGEST, Op.MOST) else "MIN"
    best = _group([_select(f"({choose}({value}) AS ?best{position})", lines)])
    return [best, *lines, f"FILTER({value} = ?best{position})"]
