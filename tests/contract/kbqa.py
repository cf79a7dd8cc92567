"""The contract suite's case for mmrn_kbqa."""

from spacy_mmrn.kb.build import from_rows

FACTORY = "mmrn_kbqa"
SCORE = "answers_f"
STEPS = 25
COUNTRIES = {
    "Portugal": ("Lisbon", "euro"),
    "Norway": ("Oslo", "krone"),
    "South Korea": ("Seoul", "won"),
    "Peru": ("Lima", "sol"),
}
RECORDS = [
    {"text": text, "answers": [answer]}
    for country, (capital, currency) in COUNTRIES.items()
    for text, answer in [
        (f"What is the capital of {country}?", capital),
        (f"What money is used in {country}?", currency),
        (f"Which country has {capital} as its seat?", country),
    ]
]


def prepare(nlp):
    triples = [
        (country, relation, value)
        for country, values in COUNTRIES.items()
        for relation, value in zip(("capital", "currency"), values, strict=True)
    ]
    nlp.add_pipe("mmrn_kb").kb = from_rows(triples=triples)
