"""Keywords for each topic, drawn from nothing but the topics' descriptions."""

import re
from collections import Counter
from pathlib import Path

from spacy.lang.en.stop_words import STOP_WORDS

from spacy_mmrn.corpus.jsonl import parse_json
from spacy_mmrn.files import read_lines

MOST_KEYWORDS = 15


def draw_keywords(descriptions: Path) -> list[tuple[str, str]]:
    """The words of a topic's name, then the commonest of its description and intents.

    The topic must have over a third of a word's uses. A word counts as one with its plural.
    """
    names, words = {}, {}
    for number, line in read_lines(descriptions):
        topic = parse_json(line, descriptions, number)
        names[topic["id"]] = _words(topic["name"])
        words[topic["id"]] = _words(
            " ".join([topic["name"], topic["description"], *topic["intents"]])
        )
    totals = Counter(_stem(word) for own in words.values() for word in own)
    keywords = []
    for topic, own in words.items():
        counts = Counter(map(_stem, own))
        stems = [stem for stem, count in counts.most_common() if count > totals[stem] / 3]
        stems = [*map(_stem, names[topic]), *stems]
        forms = dict.fromkeys(word for stem in stems for word in own if _stem(word) == stem)
        keywords += [(topic, word) for word in list(forms)[:MOST_KEYWORDS]]
    return keywords


def _words(text: str) -> list[str]:
    found = map(str.lower, re.findall("[A-Z]?[a-z]{2,}", text))
    return [word for word in found if word not in STOP_WORDS]


def _stem(word: str) -> str:
    return re.sub("e?s$|e$", "", word)
