"""Corpora: files are read as `Record`s, and records become spaCy `Example`s.

An example's labels, full or cheap, are read back with `supervision(example)`.
"""

from .examples import make_example, pipeline_input, supervision
from .reading import read_corpus
from .records import NIL, UNLABELLED, GoldSpan, Mention, Record, Supervision
from .writing import write_corpus

__all__ = [
    "NIL",
    "UNLABELLED",
    "GoldSpan",
    "Mention",
    "Record",
    "Supervision",
    "make_example",
    "pipeline_input",
    "read_corpus",
    "supervision",
    "write_corpus",
]
