"""The contract suite's case for mmrn_relex."""

FACTORY = "mmrn_relex"
SCORE = "triples_f"
SETTINGS = {"warm_start": 0}
STEPS = 60
PEOPLE = ["Ada Lovelace", "Turing", "Emmy Noether"]
RECORDS = [
    {
        "text": f"{person} was born in {first} and died in {second}.",
        "triples": [[person, "born_in", first], [person, "died_in", second]],
    }
    for person in PEOPLE
    for first, second in [("Oslo", "New Delhi"), ("New Delhi", "Lisbon")]
] + [{"text": f"{person} never saw Lisbon.", "triples": []} for person in PEOPLE]


def prepare(nlp):
    """It needs nothing before it."""
