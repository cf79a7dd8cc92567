import pytest

from spacy_mmrn.corpus import make_example, read_corpus
from spacy_mmrn.errors import InputError

WORDS = ["#news", "José", "Muñoz", "left", "Köln", "Bonn", "#", "I"]
SCHEMES = {
    "IOB1": "O I-PER I-PER O I-LOC B-LOC O O",
    "IOB2": "O B-PER I-PER O B-LOC B-LOC O O",
    "BIOES": "O B-PER E-PER O S-LOC S-LOC O O",
    "BILOU": "O B-PER L-PER O U-LOC U-LOC O O",
}
ENTITIES = [("José Muñoz", "PER"), ("Köln", "LOC"), ("Bonn", "LOC")]


def sentence(layout="{word} {tag}", scheme="IOB2"):
    rows = enumerate(zip(WORDS, SCHEMES[scheme].split(), strict=True), 1)
    return "".join(layout.format(i=i, word=word, tag=tag) + "\n" for i, (word, tag) in rows)


def entities(record):
    return [(record.text[span.start : span.end], span.label) for span in record.supervision.spans]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    "layout",
    [
        "{word} {tag}",
        "{tag}\t{word}\r",
        "  {word}   {tag} ",
        "{word} NN I-NP {tag}",
        "{word}\t{tag}\tB-NP\t",
        "{i}\t{word}\t{tag}\tO",
        "doc-7 0 {i} {word} NN {tag}",
    ],
)
def test_schemes_and_layouts_give_the_same_documents(read, layout, scheme):
    text = sentence(layout, scheme)
    records = read(f"\ufeff# source = wire\n{text}\t\n\n# sent_id\n{text}", "a.txt")
    assert [record.words for record in records] == [WORDS, WORDS]
    assert [entities(record) for record in records] == [ENTITIES, ENTITIES]
    assert [record.line for record in records] == [2, 13]


@pytest.mark.parametrize("marker", ["-DOCSTART- -X- O O", "-DOCSTART-", "O\t-DOCSTART-"])
def test_markers_gather_sentences_into_documents(read, nlp, marker):
    first, second = read(f"{marker}\n\nAda I-PER\n\nBo I-PER\nran O\n{marker}\nHi O\n", "a.conll")
    assert entities(first) == [("Ada", "PER"), ("Bo", "PER")]
    assert (second.text, second.supervision.spans) == ("Hi", ())
    example = make_example(nlp, first)
    for doc in (example.predicted, example.reference):
        assert [sentence.text for sentence in doc.sents] == ["Ada", "Bo ran"]
    assert not example.predicted.has_annotation("ENT_IOB")


def test_one_marker_above_a_whole_corpus_is_only_a_heading(read):
    export = "-DOCSTART- -X- O\n" + (sentence("{word} -X- _ {tag}") + "\n") * 60
    assert [record.words for record in read(export, "a.conll")] == [WORDS] * 60
    assert len(read(export * 2, "a.conll")) == 2


def test_only_the_separator_splits_a_token(read):
    assert read("New York\tB-LOC\nis\tO\n", "a.tsv")[0].words == ["New York", "is"]
    assert read("10\xa0000 O\nfeet O\n", "a.txt")[0].words == ["10\xa0000", "feet"]


def test_a_header_is_no_token(read):
    assert read("word\tNER tag\n" + sentence("{word}\t{tag}"), "a.tsv")[0].words == WORDS


def test_of_nested_tags_the_fuller_column_is_read_with_a_warning(read, caplog):
    (record,) = read("Bayern B-ORG B-LOC\nMünchen I-ORG O\nwon O O\n", "a.txt")
    assert entities(record) == [("Bayern München", "ORG")]
    assert "column 2 is read" in caplog.text


@pytest.mark.parametrize(
    ("line", "message"),
    [("Ada PER", "'PER' in column 2"), ("#Ada B_PER", "'B_PER'"), ("New York B-LOC", "3 columns")],
)
def test_a_bad_line_is_named(read, line, message):
    with pytest.raises(InputError, match=f"a.txt, line 9: {message}"):
        read(f"{sentence()}{line}\n", "a.txt")


def test_prose_is_plain_text_only_on_request(read):
    prose = "I ran home\n\nI sent e-mail\n"
    lines = read(prose, "a.txt", plain_text=True)
    assert [record.text for record in lines] == ["I ran home", "", "I sent e-mail"]
    assert read(sentence(), "a.txt", plain_text=True)[0].words == WORDS
    with pytest.raises(InputError, match="none of the corpus formats"):
        read(prose, "a.txt")


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("conll2003/test", (231, 3453, 46435, 5648)),
        ("conll2002_es/test", (1517, 1517, 51533, 3559)),
        ("mit_movie_trivia/test", (1953, 1953, 39035, 5686)),
        ("ncbi_disease/train", (5424, 5424, 135701, 5134)),
        ("wnut17/train", (3394, 3394, 62730, 1975)),
    ],
)
def test_public_corpora_have_their_published_counts(shared_data, name, counts):
    records = list(read_corpus(shared_data / f"ner/{name}.txt.xz"))
    rows = [(1, sum(r.sentence_starts), len(r.words), len(r.supervision.spans)) for r in records]
    assert tuple(map(sum, zip(*rows, strict=True))) == counts
    assert not any("Ã" in record.text or "\ufffd" in record.text for record in records[:500])
