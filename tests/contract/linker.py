"""The contract suite's case for mmrn_linker."""

from spacy_mmrn.kb.build import from_rows

FACTORY = "mmrn_linker"
SCORE = "links_f"
STEPS = 60
ENTITIES = [
    ("Q1", "Ada Lovelace", "person"),
    ("Q2", "Grace Hopper", "person"),
    ("Q3", "Alan Turing", "person"),
    ("Q4", "Lisbon", "city"),
    ("Q5", "New Delhi", "city"),
    ("Q6", "Lisbon (album)", "album"),
    ("Q7", "Last Year", "album"),
]
PEOPLE = {"Ada Lovelace": "Q1", "Grace Hopper": "Q2", "Turing": "Q3"}
PLACES = {"Lisbon": "Q4", "New Delhi": "Q5"}
RECORDS = [
    {
        "text": f"{person} moved to {place} last year.",
        "spans": [
            {"start": 0, "end": len(person), "kb_id": who},
            {"start": len(person) + 10, "end": len(person) + 10 + len(place), "kb_id": where},
        ],
    }
    for person, who in PEOPLE.items()
    for place, where in PLACES.items()
]


def prepare(nlp):
    nlp.add_pipe("mmrn_kb").kb = from_rows(ENTITIES, [("Q1", "visited", "Q4")])
