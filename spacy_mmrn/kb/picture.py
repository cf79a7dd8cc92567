"""A query graph as an SVG picture: the chain runs down the left, constraints branch right."""

import unicodedata
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from .query import Step, lambda_form, variable_names
from .steps import COMPARISONS, HOPS, Op

CHARACTER = 7.4  # the width in pixels of one character of the monospaced font
BOX, ROW, HOP, MARGIN = 28, 40, 78, 12  # heights of a box, a constraint and a hop
LONGEST_LABEL = 64
INK, LINE = "#1f2933", "#616e7c"
ENTITY, VARIABLE, ANSWER, CONDITION = "#d3e5fa", "#ffffff", "#c6f0d2", "#fdecc0"


class _Branch(NamedTuple):
    edge: str
    backward: bool
    label: str
    fill: str


class _Node(NamedTuple):
    hop: Step | None  # the step that leads here
    label: str
    fill: str
    branches: list[_Branch]


def to_svg(steps: Sequence[Step]) -> str:
    nodes = _chain(steps)
    column = max(_width(node.label) for node in nodes)
    middle, fork = MARGIN + column / 2, MARGIN + column + 16
    branches = [branch for node in nodes for branch in node.branches]
    leaves = fork + max((_width(branch.edge) for branch in branches), default=0) + 10
    right = max((leaves + _width(branch.label) for branch in branches), default=MARGIN + column)
    parts, y, above = [], MARGIN + ROW / 2, 0.0
    for node in nodes:
        if node.hop is not None:
            y += HOP
            ends = [(middle, above + BOX / 2), (middle, y - BOX / 2)]
            parts.append(_arrow(ends, node.hop.backward))
            parts.append(_text(node.hop.relation_name, middle + 10, y - HOP / 2 + 4, "start"))
            right = max(right, middle + _width(node.hop.relation_name))
        above = y
        for row, branch in enumerate(node.branches):
            y = above + row * ROW
            side = middle + _width(node.label) / 2
            corners = [(side, above), (fork, above), (fork, y), (leaves, y)]
            parts.append(_arrow(corners, branch.backward))
            parts.append(_text(branch.edge, fork + 8, y - 6, "start"))
            parts.append(_box(branch.label, leaves + _width(branch.label) / 2, y, branch.fill))
        parts.append(_box(node.label, middle, above, node.fill))
    width, height = round(right + MARGIN), round(y + ROW / 2 + MARGIN)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" style="max-width:100%;height:auto" '
        f'font-family="monospace" font-size="12"><title>{_safe(lambda_form(steps))}</title>'
        f'<rect width="100%" height="100%" rx="6" fill="#f8f9fb"/>{"".join(parts)}</svg>'
    )


def _chain(steps: Sequence[Step]) -> list[_Node]:
    names = iter(variable_names(steps))
    nodes = [_Node(None, next(names), VARIABLE, [])]
    for step in steps:
        branches, edge, name = nodes[-1].branches, step.relation_name, step.argument_name
        if step.op == Op.TOPIC:
            nodes[0] = _Node(None, name, ENTITY, [])
        elif step.op in HOPS:
            label = next(names) + (" ≠ topic" if step.op == Op.OTHERS else "")
            nodes.append(_Node(step, label, VARIABLE, []))
        elif step.op in (Op.MEMBERS, Op.TYPE):
            branches.append(_Branch("type", False, name, CONDITION))
        elif step.op == Op.HAS:
            branches.append(_Branch(edge, step.backward, name, ENTITY))
        elif step.op in COMPARISONS:
            limit = step.bound or f"that of {name}"
            branches.append(_Branch(edge, False, f"{COMPARISONS[step.op]} {limit}", CONDITION))
        elif step.op == Op.COUNT:
            nodes[-1] = nodes[-1]._replace(label=f"count {nodes[-1].label}")
        elif step.op != Op.STOP:
            branches.append(_Branch(edge, step.backward, step.extreme, CONDITION))
    return [*nodes[:-1], nodes[-1]._replace(fill=ANSWER)]


def _shortened(label: str) -> str:
    return label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"


def _safe(label: str) -> str:
    return escape("".join(letter if letter.isprintable() else " " for letter in label))


def _width(label: str) -> float:
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in _shortened(label))
    return CHARACTER * (len(_shortened(label)) + wide) + 22


def _text(label: str, x: float, y: float, anchor: str) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{INK}">{_safe(_shortened(label))}</text>'


def _box(label: str, x: float, y: float, fill: str) -> str:
    width, radius = _width(label), BOX / 2 if fill in (VARIABLE, ANSWER) else 4
    return (
        f'<rect x="{x - width / 2:.1f}" y="{y - BOX / 2:.1f}" width="{width:.1f}" height="{BOX}" '
        f'rx="{radius:g}" fill="{fill}" stroke="{LINE}"/>{_text(label, x, y + 4, "middle")}'
    )


def _arrow(corners: list[tuple[float, float]], backward: bool) -> str:
    """A line with a head. A marker would need an id, which clashes when a page has many."""
    (x0, y0), (x, y) = corners[1::-1] if backward else corners[-2:]
    dx, dy = (x > x0) - (x < x0), (y > y0) - (y < y0)
    head = [(x, y), *((x - 9 * dx + side * dy, y - 9 * dy + side * dx) for side in (4, -4))]
    line, tip = (" ".join(f"{x:.1f},{y:.1f}" for x, y in points) for points in (corners, head))
    return (
        f'<polyline points="{line}" fill="none" stroke="{LINE}"/>'
        f'<polygon points="{tip}" fill="{LINE}"/>'
    )
