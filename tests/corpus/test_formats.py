"""JSON Lines, Prodigy's exports, spreadsheets and .spacy files."""

import json
import zlib
from dataclasses import replace

import pytest
from spacy.tokens import Doc, DocBin, Span

from spacy_mmrn.corpus import (
    GoldSpan,
    Mention,
    Supervision,
    docbin,
    make_example,
    read_corpus,
    supervision,
    write_corpus,
)
from spacy_mmrn.corpus.predictions import predict_lines
from spacy_mmrn.errors import InputError

ADA = {"start": 0, "end": 3, "label": "PER"}
OSLO = {"start": 9, "end": 13, "label": "LOC"}
TEXT = "Ada left Oslo"
FULL = {
    "id": 7,
    "text": TEXT,
    "spans": [{"start": 8, "end": 13, "kb_id": 585}, ADA | {"kb_id": "NIL"}],
    "mentions": [{"text": "Ada", "label": "PER"}, "Oslo"],
    "entities": ["Oslo"],
    "answers": ["Q1", 5, 2.5],
    "graph": {"topic": "Q1", "chain": ["born in"]},
    "partial": True,
    "feedback": {"total": [1, None]},
    "meta": {"answer_sets": [["secret"]]},
}
LABELS = Supervision(
    id="7",
    spans=(GoldSpan(0, 3, "PER", "NIL"), GoldSpan(9, 13, None, "585")),
    mentions=(Mention("Ada", "PER"), Mention("Oslo")),
    entities=("Oslo",),
    answers=("Q1", "5", "2.5"),
    graph=FULL["graph"],
    partial=True,
    feedback=FULL["feedback"],
)
PLACED = replace(LABELS, placed=(GoldSpan(0, 3, "PER"), GoldSpan(9, 13, None)))


def test_every_field_reaches_the_example_but_meta(read, nlp):
    (record,) = read([FULL])
    example = make_example(nlp, record)
    assert record.supervision == LABELS
    assert supervision(example.copy()) == PLACED
    assert "secret" not in str(example.reference.user_data)
    assert not example.predicted.user_data


def test_absent_is_unknown_and_empty_is_none(read):
    unknown, none = read([{"text": "a", "spans": None}, {"text": "a", "spans": [], "answers": []}])
    assert unknown.supervision == Supervision()
    assert none.supervision == Supervision(spans=(), answers=())


def test_arrays_folders_and_written_files_read_alike(save, tmp_path):
    lines = [FULL, {"text": "Köln\u2028x", "meta": "\ud800"}]
    save(json.dumps(lines, indent=2), "a.json")
    save(lines, "b.txt")
    save("junk", ".hidden")
    assert write_corpus(tmp_path / "c.jsonl.gz", iter(lines)) == 2
    assert [record.fields for record in read_corpus(tmp_path)] == lines * 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a",}', "not valid JSON"),
        ('["a"]', "a line must be an object"),
        ('{"question": "a"}', "no \"text\"; the fields are \\['question'"),
        ('{"text": "\\ud800"}', "surrogate"),
        ('{"text": "a", "spans": [{"start": 0, "end": 2}]}', "0-2 is empty or outside"),
        ('{"text": "a", "spans": [{"start": true, "end": 1}]}', '"start" must be a whole number'),
        ('{"text": "a", "answers": "Paris"}', '"answers" must be a list'),
        ('{"text": "a", "answer": "Paris"}', 'go in the list "answers"'),
        ('{"text": "a", "entities": [[0, 1, "PER"]]}', "must be a string or a number"),
        ('{"text": "a", "partial": "no"}', "true or false"),
        ('{"text": "a b", "tokens": ["a", "c"]}', "don't spell"),
        ('{"text": "a", "meta": ' + "[" * 101 + "]" * 101 + "}", "nested 100 deep"),
        ("[" * 100_000, "nested 100 deep"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_line_is_named(read, line, message):
    with pytest.raises(InputError, match=f"corpus.jsonl, line 3: .*{message}"):
        read('{"text": "fine"}\n\n' + line)


@pytest.mark.parametrize(
    ("fields", "spans", "rejected", "partial"),
    [
        ({"answer": "accept", "_view_id": "ner_manual", "spans": [ADA]}, [ADA], [], False),
        ({"answer": "accept", "_view_id": "ner_manual"}, [], [], False),
        ({"answer": "accept", "_view_id": "ner", "spans": [ADA]}, [ADA], [], True),
        ({"answer": "reject", "_view_id": "ner", "spans": [ADA]}, None, [ADA], False),
        ({"answer": "reject", "_view_id": "ner_manual", "spans": [ADA]}, None, [], False),
        ({"answer": "reject", "spans": [ADA, OSLO], "answers": ["x"]}, None, [], False),
        ({"answer": "ignore", "spans": [ADA]}, None, [], False),
        ({"spans": [ADA | {"answer": "accept"}, OSLO | {"answer": "reject"}]}, [ADA], [OSLO], True),
    ],
)
def test_prodigy_verdicts(read, fields, spans, rejected, partial):
    tokens = [{"text": word, "id": i, "ws": True} for i, word in enumerate(TEXT.split())]
    (record,) = read([{"text": TEXT, "tokens": tokens, "_input_hash": -1, **fields}])
    assert record.words == TEXT.split()
    assert record.supervision == Supervision(
        spans=None if spans is None else tuple(GoldSpan(**span) for span in spans),
        rejected=tuple(GoldSpan(**span) for span in rejected),
        partial=partial,
    )


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('text,answers\n"Who, then?","Ada|Lee, Bo"\nNone?,[]\nUnknown?,\n', "a.csv"),
        ('Quiz\n\nQuestion;Answer\nWho, then? ;"Ada; Lee, Bo"\n;\nNone?;[]\nUnknown?;\n', "a.csv"),
        ('question\tanswers\nWho, then?\t["Ada", "Lee, Bo"]\nNone?\t[]\nUnknown?\n', "a.tsv"),
        ("Text\tAnswer 1\tAnswer 2\nWho, then?\tAda\tLee, Bo\nNone?\t[]\nUnknown?\n", "a.txt"),
    ],
)
def test_spreadsheets_of_questions(read, content, name):
    assert [(record.text, record.supervision.answers) for record in read(content, name)] == [
        ("Who, then?", ("Ada", "Lee, Bo")),
        ("None?", ()),
        ("Unknown?", None),
    ]


def test_a_spreadsheet_of_articles(read):
    spans = '"[{""start"": 1, ""end"": 4}]"'
    (record,) = read(f"ID,Article,Tags,Partial,spans,Desk\n7, Ada,A|B,TRUE,{spans},news\n", "a.csv")
    assert record.supervision == Supervision(
        "7", (GoldSpan(1, 4),), entities=("A", "B"), partial=True
    )
    assert (record.text, record.line, record.fields["Desk"]) == (" Ada", 2, "news")


def test_a_spreadsheets_mistakes(read):
    with pytest.raises(InputError, match="no column 'text'"):
        read("query,answers\nwho,Ada\n", "a.csv")
    with pytest.raises(InputError, match="line 3: the cell in the column 'text' is blank"):
        read("text,answers\nwho,Ada\n,Bo\n", "a.csv")


def test_a_docbin_keeps_labels_and_other_annotations(read, nlp):
    ours = make_example(nlp, FULL).reference
    plain = Doc(nlp.vocab, ["Ada", "left", "Oslo"], tags=["NNP", "VBD", "NNP"])
    plain.set_ents([Span(plain, 0, 1, "PER", kb_id="Q7")], missing=[plain[2:]])
    content = DocBin(docs=[ours, plain, nlp("Bare")], store_user_data=True).to_bytes()
    examples = [make_example(nlp, record) for record in read(content, "a.spacy")]
    assert list(map(supervision, examples)) == [
        PLACED,
        Supervision(spans=(GoldSpan(0, 3, "PER", "Q7"),), partial=True),
        Supervision(),
    ]
    assert [(t.tag_, t.ent_iob_) for t in examples[1].reference] == [
        ("NNP", "B"),
        ("VBD", "O"),
        ("NNP", ""),
    ]


def test_bad_docbins(read, nlp, monkeypatch):
    with pytest.raises(InputError, match="not a DocBin"):
        read(zlib.compress(b"text"), "a.spacy")
    newer = nlp("a")
    newer.user_data["spacy_mmrn.supervision"] = '{"version": 99}'
    with pytest.raises(InputError, match="newer spacy-mmrn"):
        read(DocBin(docs=[newer], store_user_data=True).to_bytes(), "a.spacy")
    monkeypatch.setattr(docbin, "MAX_DOCBIN_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over 1,000 bytes"):
        read(zlib.compress(bytes(2000)), "a.spacy")


def test_rows_that_repeat_a_question_share_their_answers(read):
    records = read(
        "question,answer\nNepal?,China\nNepal?,India\nNepal?,\nPortugal?,Spain\n", "q.csv"
    )
    both = ("China", "India")
    assert [record.supervision.answers for record in records] == [both, both, None, ("Spain",)]


def test_a_field_that_is_no_label_goes_only_where_a_prediction_replaces_it(nlp, read):
    line = {"text": TEXT, "query": "q", "reason": "r", "confidence": 1, "evidence": "e"}
    assert list(predict_lines(nlp, read([line]))) == [line]
