"""The contract suite's case for mmrn_topics."""

from itertools import permutations

FACTORY = "mmrn_topics"
SCORE = "topics_accuracy"
SETTINGS = {"warm_start": 0}
NEEDS_NO_LABELS = True
TURNS = {
    "food": ["I want a table for dinner.", "The menu has fish."],
    "travel": ["Book me a flight.", "It leaves at noon."],
    "weather": ["Will it rain?"],
}


def dialogue(*topics):
    turns = [{"text": text, "topic": topic} for topic in topics for text in TURNS[topic]]
    return {"text": "\n".join(turn["text"] for turn in turns), "turns": turns}


RECORDS = [dialogue(*pair) for pair in permutations(TURNS, 2)]


def prepare(nlp):
    """It needs nothing before it."""
