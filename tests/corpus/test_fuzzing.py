"""Whatever a file holds, the readers give examples or an `InputError`."""

import json
import zlib
from contextlib import suppress

import pytest
import srsly
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin

from spacy_mmrn.corpus import make_example, read_corpus, supervision
from spacy_mmrn.errors import InputError

PIECES = [
    *["\n", "\n\n", "\r", "\t", " ", "\xa0", ",", ";", "|", '"', "#", "[", "]", "{", "}", "\ufeff"],
    *["O", "B-X", "I-X", "E-Y", "S-", "B", "-DOCSTART-", "1", "2", "é", "a O\n", "b\tI-X\n"],
    *["text", "answers", "spans", "text,answers\n", '{"text":'],
]
TEXTS = st.text("ab \n\xa0\0.é", max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 9) | st.floats() | TEXTS | st.just("reject"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("text"), inner),
    max_leaves=4,
)
SPANS = st.fixed_dictionaries(
    {"start": st.integers(0, 3), "end": st.integers(2, 6)},
    optional={"label": TEXTS, "kb_id": VALUES},
)
FIELDS = ["id", "text", "tokens", "spans", "mentions", "answers", "partial", "answer", "_view_id"]
LINES = st.builds(
    lambda valid, odd: valid | odd,
    st.fixed_dictionaries(
        {"text": TEXTS.map("a {}  b".format), "spans": st.lists(SPANS, max_size=3)}
    ),
    st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=1),
)


@pytest.fixture(scope="module")
def check(nlp, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")

    def check(content, name):
        (folder / name).write_bytes(content)
        with suppress(InputError):
            for record in read_corpus(folder / name):
                example = make_example(nlp, record)
                assert example.reference.text == example.predicted.text == record.text
                assert supervision(example).spans == record.supervision.spans

    return check


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["a.txt", "a.csv", "a.json"])
)
def test_text_files(check, pieces, name):
    check("".join(pieces).encode(), name)


@settings(max_examples=300)
@given(LINES)
def test_json_lines(check, line):
    check(json.dumps(line).encode(), "a.jsonl")


@given(st.binary(max_size=30), st.sampled_from(["a.txt", "a.tsv", "a.spacy", "a.jsonl.gz"]))
def test_any_bytes(check, content, name):
    check(content, name)


@given(st.sampled_from(["attrs", "tokens", "spaces", "lengths", "strings", "user_data"]), VALUES)
def test_damaged_docbins(check, nlp, key, value):
    intact = DocBin(docs=[nlp("Ada ran")], store_user_data=True).to_bytes()
    parts = srsly.msgpack_loads(zlib.decompress(intact)) | {key: value}
    check(zlib.compress(srsly.msgpack_dumps(parts)), "a.spacy")
