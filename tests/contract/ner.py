"""The contract suite's case for mmrn_ner."""

FACTORY = "mmrn_ner"
SCORE = "ents_f"
PEOPLE = ["Ada Lovelace", "Grace Hopper", "Turing", "Emmy Noether"]
PLACES = ["Lisbon", "New Delhi", "Oslo"]
RECORDS = [
    {
        "text": f"{person} moved to {place} last year.",
        "spans": [
            {"start": 0, "end": len(person), "label": "PER"},
            {"start": len(person) + 10, "end": len(person) + 10 + len(place), "label": "LOC"},
        ],
    }
    for person in PEOPLE
    for place in PLACES
]


def prepare(nlp):
    """Add whatever the component needs before it in the pipeline."""
