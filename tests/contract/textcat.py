"""The contract suite's case for mmrn_textcat."""

FACTORY = "mmrn_textcat"
SCORE = "class_accuracy"
SETTINGS = {"warm_start": 10}
WORDS = {"good": ["lovely and warm", "fine and fresh"], "bad": ["awful and cold", "dull and stale"]}
RECORDS = [
    {"text": f"The {dish} was {words}.", "label": label}
    for dish in ["soup", "bread", "fish"]
    for label, wordings in WORDS.items()
    for words in wordings
]


def prepare(nlp):
    """It needs nothing before it."""
