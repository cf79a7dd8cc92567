"""The contract suite's case for mmrn_relcat."""

import re

from spacy.language import Language

FACTORY = "mmrn_relcat"
SCORE = "pairs_f"
SETTINGS = {"warm_start": 0}
PEOPLE, PLACES = ["Ada Lovelace", "Turing"], ["Oslo", "New Delhi"]
WORDINGS = {"born_in": "was born in", "died_in": "died in", "none": "never saw"}


def pair(person, label, place):
    text = f"{person} {WORDINGS[label]} {place}."
    head, tail = ({"start": text.index(x), "end": text.index(x) + len(x)} for x in (person, place))
    return {"text": text, "label": label, "head": head, "tail": tail}


RECORDS = [pair(who, label, where) for who in PEOPLE for label in WORDINGS for where in PLACES]


@Language.component("listed_names")
def find_names(doc):
    found = re.finditer("|".join(PEOPLE + PLACES), doc.text)
    doc.ents = [doc.char_span(*match.span(), "NAME") for match in found]
    return doc


def prepare(nlp):
    """Raw text needs entities, to have pairs."""
    nlp.add_pipe("listed_names")
