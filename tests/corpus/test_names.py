import pytest
import spacy

from spacy_mmrn.corpus import make_example, supervision
from spacy_mmrn.corpus.names import read_names
from spacy_mmrn.corpus.training import create_corpus
from spacy_mmrn.errors import InputError

nlp = spacy.blank("en")


def marked(text, *names, **fields):
    lost = []
    line = {"text": text, "mentions": [{"text": name, "label": x} for name, x in names], **fields}
    reference = make_example(nlp, line, on_lost=lost.append).reference
    return " ".join(token.ent_type_ or token.ent_iob_ or "?" for token in reference), lost


@pytest.mark.parametrize(
    ("text", "names", "tags"),
    [
        ("New York Times in New York", [("New York", "L"), ("New York Times", "G")], "G G G O L L"),
        ("Apple sells no apple, APPLE says", [("Apple", "G")], "G O O O O G O"),
        ("Gout or gout", [("gout", "D")], "D O D"),
        ("apple pie", [("Apple", "G")], "G O"),
        ("Coca - Cola and Coca-Cola", [("Coca-Cola", "G")], "G G G O G G G"),
        ("Japan beat Peru", [("Japan", "L"), ("Japan", "G"), ("Peru", "L")], "? O L"),
        ("Ada ran", [], "O O"),
    ],
)
def test_mentions_are_placed(text, names, tags):
    assert marked(text, *names) == (tags, [])


def test_spans_come_before_mentions_and_partial_leaves_the_rest_unknown():
    spans = [{"start": 0, "end": 5, "label": "G"}]
    assert marked("Japan beat Japan", ("Japan", "L"), spans=spans, partial=True)[0] == "G ? L"


def test_a_mention_that_the_text_lacks_is_reported():
    tags, (lost,) = marked("Adam ran", ("Ada", "P"))
    assert tags == "O O"
    assert "'Ada' is a mention that the text lacks" in str(lost)


@pytest.mark.parametrize(
    "table",
    [
        "name,label\nAda,PER\nNew Delhi,LOC\n",
        "My list\n\nType;Name\r\nPER;Ada\r\nLOC; New Delhi\r\n",
    ],
)
def test_a_list_marks_plain_text(tmp_path, table):
    (names := tmp_path / "names.csv").write_text(table)
    (texts := tmp_path / "texts.txt").write_text("Ada and Bo left New Delhi\nNo one came\n")
    pipeline = spacy.blank("en")
    pipeline.add_pipe("mmrn_ner")
    first, second = create_corpus(texts, texts, names=names)["train"](pipeline)
    assert [(e.text, e.label_) for e in first.reference.ents] == [
        ("Ada", "PER"),
        ("New Delhi", "LOC"),
    ]
    assert supervision(second).partial
    assert not second.reference.has_annotation("ENT_IOB")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,label\nAda,\n", "line 2.*'label' is blank"),
        ("Ada\nBo\n", "no column 'name'"),
        ("name\n", "no names"),
    ],
)
def test_a_bad_list_is_named(tmp_path, table, message):
    (path := tmp_path / "names.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        read_names(path)


def test_a_label_has_one_spelling(save):
    names = read_names(save("name,label\nOslo,LOC\nLima,loc\n", "names.csv"))
    assert [name.label for name in names] == ["LOC", "LOC"]


def test_a_text_file_with_no_header_holds_a_name_a_line(save):
    assert read_names(save("Acme, Inc.\n\nAjax \n", "a.txt")) == [
        ("Acme, Inc.", None),
        ("Ajax", None),
    ]
    assert read_names(save("Title\nName,Label\nAjax,ORG\n", "b.txt")) == [("Ajax", "ORG")]


def test_accents_and_quotes_match_however_they_are_encoded():
    names = ("Chloé O'Brien", "P"), ("Malmo\u0308", "L")
    assert marked("Chloe\u0301 O\u2019Brien left Malmö", *names) == ("P P O L", [])
