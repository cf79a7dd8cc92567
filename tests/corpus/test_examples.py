import pytest

from spacy_mmrn.corpus import make_example, supervision
from spacy_mmrn.errors import InputError

TEXT = "Bank of England staff left Oslo"


def spans(*rows):
    return [dict(zip(("start", "end", "label", "kb_id"), row, strict=False)) for row in rows]


def tags(example):
    return " ".join(token.ent_iob_ or "?" for token in example.reference)


@pytest.mark.parametrize(
    ("fields", "expected", "lost"),
    [
        ({}, "? ? ? ? ? ?", []),
        ({"spans": []}, "O O O O O O", []),
        ({"spans": spans((26, 31, "LOC"))}, "O O O O O B", []),
        ({"spans": spans((27, 31, "LOC")), "partial": True}, "? ? ? ? ? B", []),
        ({"spans": spans((0, 11, "ORG"), (27, 31, "LOC"))}, "? ? ? O O B", ["Bank of Eng"]),
        ({"spans": spans((8, 15, "LOC"), (0, 15, "ORG"))}, "B I I O O O", ["England"]),
        ({"spans": spans((8, 21, "JOB"), (0, 15, "ORG"))}, "B I I ? O O", ["England staff"]),
        ({"spans": spans((0, 4, "ORG"), (0, 4, "ORG"))}, "B O O O O O", []),
        ({"spans": spans((0, 4, "ORG")), "answer": "reject"}, "? ? ? ? ? ?", []),
    ],
)
def test_what_is_not_known_is_missing(nlp, fields, expected, lost):
    reported = []
    assert tags(make_example(nlp, {"text": TEXT, **fields}, on_lost=reported.append)) == expected
    assert [span.text for span in reported] == lost


def test_links_stay_on_the_reference_and_lost_spans_in_the_supervision(nlp):
    example = make_example(nlp, {"text": TEXT, "spans": spans((0, 2), (27, 31, None, "Q585"))})
    assert [(e.text, e.label_, e.kb_id_) for e in example.reference.ents] == [
        ("Oslo", "ENTITY", "Q585")
    ]
    assert (len(supervision(example).spans), len(supervision(example).links)) == (2, 1)


def test_given_tokens_replace_the_tokenizer_and_keep_the_text(nlp):
    text = " don't  go\nNew York. "
    example = make_example(nlp, {"text": text, "tokens": ["don't", "go", "\n", "New York", "."]})
    assert example.predicted.text == example.reference.text == text
    assert [t.text for t in example.predicted if not t.is_space] == ["don't", "go", "New York", "."]


def test_a_text_over_the_pipelines_limit_is_refused(nlp):
    with pytest.raises(InputError, match="1,000,001 characters"):
        make_example(nlp, {"text": "a" * 1_000_001})
