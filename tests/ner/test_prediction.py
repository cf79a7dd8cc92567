import numpy as np
import pytest
from spacy.tokens import Doc, Span

from spacy_mmrn.callbacks import calibrate
from spacy_mmrn.corpus import make_example
from spacy_mmrn.encoders import words
from spacy_mmrn.errors import MmrnError
from spacy_mmrn.evaluation.metrics import auroc, calibration_error
from spacy_mmrn.evaluation.verdicts import judge_entities

TEXT = "Yesterday Marlo Dunes met Tobin near Kalder ."
FOUND = [("Marlo Dunes", "PER"), ("Tobin", "PER"), ("Kalder", "LOC")]


def entities(doc):
    return [(entity.text, entity.label_) for entity in doc.ents]


def test_finds_unseen_names_and_marks_the_rest_outside(nlp):
    doc = nlp(TEXT)
    assert entities(doc) == FOUND
    assert "".join(token.ent_iob_ for token in doc) == "OBIOBOBO"


def test_rule_made_entities_keep_their_bounds_label_and_ids(nlp):
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "UNTRAINED", "pattern": "Marlo", "id": "m"}])
    doc = nlp(TEXT)
    assert (doc.ents[0].text, doc.ents[0].label_, doc.ents[0].id_) == ("Marlo", "UNTRAINED", "m")
    assert doc.ents[0]._.mmrn.confidence is None
    assert entities(doc)[-2:] == FOUND[1:]


def test_preset_links_and_blocked_tokens_are_kept(nlp):
    doc = nlp.make_doc(TEXT)
    doc.set_ents([Span(doc, 6, 7, "LOC", kb_id="Q1")], blocked=[doc[4:5]])
    doc = nlp(doc)
    assert [(e.text, e.kb_id_) for e in doc.ents] == [("Marlo Dunes", ""), ("Kalder", "Q1")]
    assert (doc[4].ent_iob_, doc[4].ent_type_) == ("B", "")


def test_no_entity_crosses_a_sentence_start(nlp):
    doc = nlp.make_doc(TEXT)
    doc[2].is_sent_start = True
    assert all(not (entity.start < 2 < entity.end) for entity in nlp(doc).ents)
    assert doc[2].is_sent_start


def test_whitespace_may_lie_inside_an_entity_but_not_at_its_edge(nlp):
    doc = nlp("  Yesterday   Marlo \t Dunes   met Tobin near Kalder  .\n")
    assert entities(doc) == [("Marlo \t Dunes", "PER"), *FOUND[1:]]


@pytest.mark.parametrize("giant", ["x" * 5000, " " * 5000, "\U0001f600" * 50])
def test_names_after_a_giant_token_are_found(nlp, giant):
    assert entities(nlp(f"{giant} . {TEXT}"))[-3:] == FOUND


def test_a_long_text_is_annotated_to_its_end(nlp, world, monkeypatch):
    monkeypatch.setattr(words, "PASSAGE", 500)
    records = world.records(300, seed=1)
    doc = nlp(" ".join(record["text"] for record in records))
    gold = {r["text"][s["start"] : s["end"]] for r in records for s in r["spans"]}
    found = {entity.text for entity in doc.ents}
    assert len(found & gold) > 0.95 * len(found | gold)
    assert doc.ents[-1].end > len(doc) - 20


def test_the_k_best_analyses(load):
    doc = load(k_best=5)(TEXT)
    analyses = doc._.mmrn.analyses
    assert len({analysis.mentions for analysis in analyses}) == 5
    assert [(TEXT[m.start : m.end], m.label) for m in analyses[0].mentions] == FOUND
    scores = [analysis.score for analysis in analyses]
    assert scores[0] == 0 > scores[-1]
    assert scores == sorted(scores, reverse=True)


def test_merged_docs_combine_their_analyses(load):
    doc = load(k_best=3)(TEXT)
    merged = Doc.from_docs([doc, doc])
    best, second, _ = merged._.mmrn.analyses
    assert [(merged.text[m.start : m.end], m.label) for m in best.mentions] == FOUND * 2
    assert second.score == doc._.mmrn.analyses[1].score


def test_a_part_of_a_doc_keeps_its_confidences_but_not_the_wholes_analyses(load):
    doc = load(k_best=3)(TEXT)
    part = doc[3:].as_doc(copy_user_data=True)
    assert part.ents[0]._.mmrn.confidence == doc.ents[1]._.mmrn.confidence
    assert part._.mmrn.analyses == []


def test_the_dial_trades_precision_for_recall(load, world):
    texts = [record["text"] for record in world.records(50, seed=2)]
    counts = [
        sum(len(doc.ents) for doc in load(recall_bias=bias).pipe(texts)) for bias in (-30, 0, 30)
    ]
    assert counts[0] < counts[1] < counts[2]


def test_entities_that_only_the_dial_finds_get_low_confidence(load):
    doc = load(recall_bias=50)("Nothing much happened on Monday .")
    assert doc.ents
    assert all(entity._.mmrn.confidence < 0.1 for entity in doc.ents)


def test_calibrated_confidence_tells_right_from_wrong(world):
    # Nothing tells the first two apart, so half of their labels must come out wrong.
    templates = ["They like {PER} .", "They like {LOC} .", "Ask {PER} .", "Fly to {LOC} ."]
    train, dev, test = (world.records(300, seed, templates) for seed in (2, 3, 4))
    nlp = world.train(train)
    calibrate(nlp, [make_example(nlp, record) for record in dev])
    confidences, correct = [], []
    for example in (make_example(nlp, record) for record in test):
        nlp(example.predicted)
        right, wrong, _ = judge_entities(example)
        confidences += [entity._.mmrn.confidence for entity in right + wrong]
        correct += [True] * len(right) + [False] * len(wrong)
    assert 0 < min(confidences) < max(confidences) < 1
    assert calibration_error(confidences, correct) < 0.08
    assert auroc(confidences, correct) > 0.7
    plain = world.scores(nlp, test)
    nlp.get_pipe("mmrn_ner").threshold = float(np.median(confidences))
    strict = world.scores(nlp, test)
    assert strict["ents_p"] > plain["ents_p"]
    assert strict["ents_r"] < plain["ents_r"]


@pytest.mark.parametrize("beam_width", [5, 20])
def test_beam_search(load, beam_width):
    docs = list(load(beam_width=beam_width).pipe(["", TEXT, " "]))
    assert [entities(doc) for doc in docs] == [[], FOUND, []]


@pytest.mark.parametrize("setting", [{"k_best": 0}, {"beam_width": -1}])
def test_bad_settings_are_named(load, setting):
    with pytest.raises(MmrnError, match=next(iter(setting))):
        load(**setting)
