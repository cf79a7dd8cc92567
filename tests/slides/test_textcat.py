import random

import numpy as np
import pytest
import spacy
import torch
from spacy.tokens import Doc

from spacy_mmrn.corpus import make_example, read_corpus
from spacy_mmrn.corpus.fields import parse_record
from spacy_mmrn.corpus.predictions import predict_lines
from spacy_mmrn.errors import MmrnError
from spacy_mmrn.evaluation.assessment import assess
from spacy_mmrn.evaluation.report import render_report
from spacy_mmrn.textcat.space import MarkSpace

FILLERS = "the a of and it was on that with for at by from so then".split()  # noqa: SIM905
CLUES = {"good": "lovely", "bad": "awful"}


def reviews(count, seed=0):
    rng = random.Random(seed)
    for label in rng.choices(list(CLUES), k=count):
        words = rng.sample([*rng.sample(FILLERS, 11), CLUES[label]], 12)
        yield {"text": " ".join(words), "label": label}


@pytest.fixture(scope="module", params=["reinforce", "max-margin"])
def nlp(request, train):
    return train("mmrn_textcat", reviews(300), 90, warm_start=30, objective=request.param)


def test_the_policy_learns_to_keep_the_word_that_matters(nlp):
    records = list(reviews(50, seed=1))
    scores = nlp.evaluate([make_example(nlp, record) for record in records])
    assert scores["class_accuracy"] > 0.95
    assert scores["class_deleted"] > 0.4
    kept = [str(doc.spans["evidence"]) for doc in nlp.pipe(r["text"] for r in records)]
    assert np.mean([CLUES[r["label"]] in k for r, k in zip(records, kept, strict=True)]) > 0.95


def test_deleted_words_do_not_reach_the_classifier(nlp, monkeypatch):
    network = nlp.get_pipe("mmrn_textcat").shim.averaged
    monkeypatch.setattr(
        network, "score_marks", lambda states, _: -torch.arange(len(states)).float()
    )

    def chances(*last):
        doc = nlp(Doc(nlp.vocab, [*FILLERS[:5], *last]))
        assert [(span.start, span.end) for span in doc.spans["evidence"]] == [(0, 5)]
        return doc.cats

    assert chances(*["lovely"] * 3) == pytest.approx(chances(*["awful"] * 3), abs=1e-6)


def test_phrases_tile_the_text(train):
    nlp = train("mmrn_textcat", reviews(100), 30, warm_start=10, structure="phrases")
    doc = nlp("it was lovely and so on for a while")
    assert len(doc.spans["evidence"]) == 3
    assert [token for span in doc.spans["evidence"] for token in span] == list(doc)
    assert doc.cats["good"] > 0.5


@pytest.mark.parametrize("structure", ["distill", "phrases"])
def test_every_sampled_structure_has_a_word_of_each_text(structure):
    space = MarkSpace(structure, 0.3, np.array([0, 1, 3, 12]))
    paths = space.lattice(torch.zeros(12))[0].sample(20, np.random.default_rng(0))
    assert np.diff(space.structures(paths).bounds).min() >= 1


def test_predictions_are_corpus_lines_and_errors_show_their_evidence(nlp):
    record = parse_record({"text": "it was <b> lovely on that", "label": "bad"})
    (line,) = predict_lines(nlp, [record])
    assert parse_record(line).supervision.label == "good" == max(line["cats"], key=line["cats"].get)
    assert any("lovely" in line["text"][span["start"] : span["end"]] for span in line["evidence"])
    page = render_report(assess(nlp, [record]), "title")
    assert "bad, taken for another class" in page
    assert "<mark>" in page
    assert "<b>" not in page


def test_a_spreadsheet_gives_labels(tmp_path):
    (path := tmp_path / "reviews.csv").write_text("Reviews\nText;Label\nLovely, really;good\n")
    assert [(r.text, r.supervision.label) for r in read_corpus(path)] == [
        ("Lovely, really", "good")
    ]


def test_a_label_typed_in_another_case_is_the_same_class(tmp_path):
    (path := tmp_path / "reviews.csv").write_text("text,label\na,Good\nb,good \nc,good\nd,\n")
    assert [r.supervision.label for r in read_corpus(path)] == ["good", "good", "good", None]


def test_mistakes_are_named(nlp, train, tmp_path):
    with pytest.raises(MmrnError, match='two or more values of "label"'):
        train("mmrn_textcat", [{"text": "a", "label": "x"}], 0)
    nlp.to_disk(tmp_path)
    with pytest.raises(MmrnError, match="was trained with structure='distill'"):
        spacy.load(tmp_path, config={"components": {"mmrn_textcat": {"structure": "none"}}})("a")
