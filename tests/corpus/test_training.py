import random

import pytest
import spacy

from spacy_mmrn.corpus.training import create_corpus
from spacy_mmrn.errors import InputError, MmrnError


def line(text, label="PER", end=3):
    return {"text": text, "spans": [{"start": 0, "end": end, "label": label}]}


LINES = [line(f"Ada ran {number} miles") for number in range(40)]


def pipeline(max_epochs=0):
    nlp = spacy.blank("en", config={"training": {"max_epochs": max_epochs}})
    nlp.add_pipe("ner")
    return nlp


def texts(examples):
    return [example.text for example in examples]


def test_a_seeded_tenth_is_held_out_with_its_duplicates(save):
    path, nlp = save(LINES + [line(row["text"].upper() + " ") for row in LINES]), pipeline()
    corpora = create_corpus(path)
    train, dev = (texts(corpora[split](nlp)) for split in ("train", "dev"))
    assert (len(train), len(dev)) == (72, 8)
    assert not {text.lower().strip() for text in train} & {text.lower().strip() for text in dev}
    assert texts(create_corpus(path)["dev"](pipeline())) == dev
    assert texts(create_corpus(path, seed=1)["dev"](nlp)) != dev


def test_only_lines_that_can_be_scored_are_held_out(save, caplog):
    path = save([{"text": f"Bo {n}", "answers": ["Bo"]} for n in range(50)] + LINES[:2])
    corpora, nlp = create_corpus(path), pipeline()
    assert [text[:3] for text in texts(corpora["dev"](nlp))] == ["Ada"]
    list(corpora["train"](nlp))
    assert '50 of the 51 documents for training have no "spans"' in caplog.text


def test_cheap_labels_train_and_score_a_linker(save, caplog):
    nlp = spacy.blank("en", config={"training": {"score_weights": {"links_f": 1.0}}})
    tagged = save([{"text": f"Ada {n}", "entities": ["Q7"]} for n in range(3)])
    linked = save([{"text": "Ada", "spans": [{"start": 0, "end": 3, "kb_id": "Q7"}]}], "dev.jsonl")
    assert len(list(create_corpus(tagged, linked)["train"](nlp))) == 3
    assert not caplog.messages
    assert len(list(create_corpus(tagged)["dev"](nlp))) == 1
    unlinked = save([{"text": "Ada", "spans": [{"start": 0, "end": 3}]}], "unlinked.jsonl")
    with pytest.raises(InputError, match='no document has "spans" with a "kb_id"'):
        create_corpus(unlinked)["train"](nlp)


def test_examples_are_made_once_unless_the_file_changes(save):
    nlp, train, dev = pipeline(), save(LINES), save(LINES[:3], "dev.jsonl")
    first, second = (next(create_corpus(train, dev)["dev"](nlp)) for _ in range(2))
    assert first is second
    save(LINES[:5], "dev.jsonl")
    assert len(list(create_corpus(train, dev)["dev"](nlp))) == 5
    assert len(list(create_corpus(train, dev, limit=7)["train"](nlp))) == 7


def test_lost_spans_are_reported_once(save, caplog):
    train = save([LINES[0], *({"id": "x", **line("Adam ran")} for _ in range(12))])
    for nlp in (pipeline(), pipeline()):
        list(create_corpus(train, save(LINES, "dev.jsonl"))["train"](nlp))
    (message,) = caplog.messages
    assert message.startswith("12 spans for training")
    assert f"{train}, line 2 (id x): 0-3 'Ada' is off token boundaries" in message


@pytest.mark.parametrize(
    "dev", [[], [{"text": "who?", "answers": ["a"]}], [{"text": "a", "spans": []}]]
)
def test_a_dev_set_that_cant_be_scored_stops_training_at_once(save, dev):
    with pytest.raises(InputError, match=r'dev\.jsonl: none of .* for scoring has "spans"'):
        create_corpus(save(LINES), save(dev, "dev.jsonl"))["train"](pipeline())


def test_a_missing_or_tiny_training_set(save, tmp_path):
    nlp = pipeline()
    with pytest.raises(MmrnError, match=r"--paths\.train"):
        create_corpus(None)["train"](nlp)
    with pytest.raises(InputError, match="absent: there is no such file"):
        create_corpus(tmp_path / "absent")["train"](nlp)
    with pytest.raises(InputError, match="there must be two"):
        create_corpus(save([LINES[0]] * 3))["train"](nlp)


def test_a_stream_is_reshuffled_and_shows_every_label_early(save):
    lines = [line(f"Ada {n}") for n in range(300)] + [line("Rio", "LOC")]
    read = create_corpus(save(lines), save(LINES, "dev.jsonl"))["train"]
    nlp = pipeline(max_epochs=-1)
    random.seed(0)
    first, second = texts(read(nlp)), texts(read(nlp))
    assert first != second
    assert sorted(first) == sorted(second) == sorted(row["text"] for row in lines)
    assert "Rio" in first[:2]
    random.seed(0)
    assert texts(read(nlp)) == first


def test_a_large_corpus_streams_unasked_and_initialises_from_all_of_it(save, monkeypatch):
    monkeypatch.setattr("spacy_mmrn.corpus.training.MAX_CHARACTERS_HELD", 100)
    lines = [line(f"Ada {n}") for n in range(300)]
    read, nlp = create_corpus(save(lines), save(LINES, "dev.jsonl"))["train"], pipeline()
    first, second = texts(read(nlp)), texts(read(nlp))
    assert nlp.config["training"]["max_epochs"] == -1
    assert first != second
    assert sorted(first) == sorted(row["text"] for row in lines)


def test_streaming_leaves_no_trace_in_the_saved_config(save, monkeypatch):
    monkeypatch.setattr("spacy_mmrn.corpus.training.MAX_CHARACTERS_HELD", 100)
    corpora, nlp = create_corpus(save(LINES)), pipeline()
    for split in ("train", "dev", "train"):
        list(corpora[split](nlp))
    assert nlp.config["training"]["max_epochs"] == 0


def test_a_corpus_with_no_labels_says_what_it_has(save):
    corpus = save("text,Firm\nAda left,a\nBo left,b\n", "notes.csv")
    with pytest.raises(InputError, match='The first has "text", "Firm"'):
        create_corpus(corpus)["train"](pipeline())
    with pytest.raises(InputError, match=r"has a name from .*names\.txt"):
        create_corpus(corpus, names=save("ADA\n", "names.txt"))["train"](pipeline())
