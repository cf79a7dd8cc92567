"""What each training example teaches. It is the same in every epoch, so it is found once."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from spacy.training import Example

from ..arrays import Floats
from ..corpus import Supervision, supervision
from ..errors import MmrnError
from ..kb.literals import Kind
from ..kb.steps import Op
from .graphs import execute, parse_graph, step_identities
from .oracle import Guide, edge_keys, find_guide, guide_to_decline
from .questions import Links, Questions
from .records import Limits, join_rows
from .rewards import Gold
from .schema import Schema
from .transitions import mix

# Past this, a lesson is searched for again in each epoch.
CACHE_BYTES = 512 << 20


class Lesson(NamedTuple):
    gold: Gold | None = None
    guide: Guide | None = None
    steps: np.ndarray | None = None  # the `step_identities` of a gold graph


class Teacher:
    """Finds and keeps the lessons of one knowledge base. Not for several threads at once."""

    def __init__(self, schema: Schema, limits: Limits) -> None:
        self.schema, self.limits = schema, limits
        self.decline = Lesson(Gold.of(schema.kb, ()), guide_to_decline())
        self._nearness = np.zeros(len(schema.kb), np.uint8)
        self._lessons: dict[tuple[object, ...], Lesson] = {}
        self._room = CACHE_BYTES

    def lessons(self, examples: Sequence[Example], links: Links) -> list[Lesson]:
        cuts = np.searchsorted(links.questions, np.arange(len(examples) + 1))
        return [
            self._lesson(example, Links._make(column[start:end] for column in links))
            for example, start, end in zip(examples, cuts[:-1], cuts[1:], strict=True)
        ]

    def _lesson(self, example: Example, links: Links) -> Lesson:
        labels, doc = supervision(example), example.predicted
        graph = json.dumps(labels.graph)
        key = doc.text, len(doc), labels.answers, labels.partial, graph, hash(links.nodes.tobytes())
        lesson = self._lessons.get(key)
        if lesson is None:
            try:
                gold, steps = self._read(labels)
            except MmrnError as error:
                raise MmrnError(f"The graph of the question {doc.text!r:.200}: {error}.") from None
            if gold is None or gold.size == 0:
                return Lesson() if gold is None else self.decline._replace(steps=steps)
            question = Questions([doc], links._replace(questions=0 * links.questions), self.schema)
            guide = find_guide(question, gold, self.limits, self._nearness)
            lesson = Lesson(gold, guide, steps)
            self._room -= 2048 + 12 * len(guide.keys) + 80 * gold.size
            if self._room > 0:
                self._lessons[key] = lesson
        return lesson

    def _read(self, labels: Supervision) -> tuple[Gold | None, np.ndarray | None]:
        kb, answers, partial, steps = self.schema.kb, labels.answers, labels.partial, None
        if partial and not answers:
            answers = None
        if labels.graph is not None:
            moves = parse_graph(kb, self.schema.graph, labels.graph)
            frontiers = execute(self.schema.graph, moves, self.limits.budget)
            moves["state"] = np.arange(len(moves))
            steps = step_identities(join_rows([states for states, _ in frontiers]), moves)
            if answers is None:
                nodes, partial = frontiers[-1].pool, False
                named = nodes[kb.kinds[nodes] != Kind.MEDIATOR].tolist()
                counts = moves["op"][-1] == Op.COUNT
                answers = (str(len(nodes)),) if counts else tuple(kb.ids[node] for node in named)
        return None if answers is None else Gold.of(kb, answers, partial=partial), steps


class Guidance:
    """The approximate reward of a batch's moves, looked up in its lessons."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        tables = [(np.zeros(1, np.int64), np.zeros(1))]
        for question, (_, guide, steps) in enumerate(lessons):
            if guide is not None:  # right answers by another way earn half of a gold graph's reward
                tables.append((mix(guide.keys, question), guide.values / (1 + (steps is not None))))
            if steps is not None:
                tables.append((mix(steps, question), np.ones(len(steps))))
        keys, values = map(np.concatenate, zip(*tables, strict=True))
        order = np.lexsort((-values, keys))
        self.keys, self.values = keys[order], values[order]
        self.has_graphs = any(lesson.steps is not None for lesson in lessons)

    def __call__(self, states: np.ndarray, moves: np.ndarray) -> Floats:
        questions = states["question"][moves["state"]].astype(np.int64)
        values = self._look_up(mix(edge_keys(states, moves), questions))
        if self.has_graphs:
            return np.maximum(values, self._look_up(mix(step_identities(states, moves), questions)))
        return values

    def _look_up(self, keys: np.ndarray) -> Floats:
        places = np.searchsorted(self.keys, keys) % len(self.keys)
        return self.values[places] * (self.keys[places] == keys)
