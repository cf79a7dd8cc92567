import re

import pytest

from spacy_mmrn.corpus import write_corpus


def span(start, end, kb_id=None):
    return {"start": start, "end": end, "label": "LOC", "kb_id": kb_id}


@pytest.fixture
def kb(tmp_path):
    (folder := tmp_path / "kb").mkdir()
    (folder / "entities.csv").write_text("id,name\nno,Norway\nosl,Oslo\np1,Paris\np2,Paris\n")
    (folder / "triples.csv").write_text("subject,relation,object\nno,capital,osl\n")
    return folder


def test_problems_are_listed_with_their_lines(run, tmp_path):
    lines = [
        {"text": "Oslo fjord", "spans": [span(0, 4), span(0, 10)]},
        {"text": "Oslofjord", "spans": [span(0, 4)], "id": "b"},
        {"text": "oslo fjord", "spans": []},
        {"text": "Bergen", "spans": [span(0, 6)], "answer": "ignore"},
    ]
    write_corpus(train := tmp_path / "train.jsonl", lines)
    write_corpus(dev := tmp_path / "dev.jsonl", [{"text": "Lima"}, {"text": "OSLOFJORD"}])
    output = run("mmrn", "check", train, "--dev", dev, "--strict", status=1)
    for expected in (
        f"{train}, line 1: 0-4 'Oslo' overlaps",
        f"{train}, line 2 (id b): 0-4 'Oslo' is off token boundaries",
        f"other labels:\n  {train}, line 3 repeats {train}, line 1\n",
        f"or ignored:\n  {train}, line 4\n",
        f"trained on:\n  {dev}, line 2 repeats {train}, line 2 (id b)\n\n",
    ):
        assert expected in output
    assert re.search(r"^LOC +3$", output, re.MULTILINE)


def test_a_clean_corpus_passes(run, tmp_path):
    (corpus := tmp_path / "a.conll").write_text("Oslo B-LOC\nfjord O\n")
    assert "No problems" in run("mmrn", "check", corpus, "--strict")


def test_links_against_a_knowledge_base(run, tmp_path, kb):
    links = [span(0, 4, "osl"), span(5, 9, "no"), span(10, 14, "Q9"), span(15, 18, "NIL")]
    lines = [
        {"text": "Norway", "spans": [span(0, 6, "no")]},
        {"text": "Oslo here Lima Ada", "spans": links},
    ]
    write_corpus(corpus := tmp_path / "a.jsonl", lines)
    output = run("mmrn", "check", corpus, "--kb", kb)
    assert "line 2: 'here' to no" in output
    assert f"Unknown ids:\n  {corpus}, line 2: 'Q9'\n\n" in output
    assert "Candidate recall is 50.0% of 4 links, so link F1 can reach 66.7%" in output


def test_a_spreadsheet_of_questions_against_a_knowledge_base(run, tmp_path, kb):
    rows = [
        "question,answer",
        "capital of Norway?,oslo",
        "where is Oslo?,Norwya",
        "and Oslo?,Paris",
    ]
    (corpus := tmp_path / "a.csv").write_text("\n".join(rows))
    output = run("mmrn", "check", corpus, "--kb", kb)
    assert "line 3: 'Norwya' is near 'Norway' (no)" in output
    assert "line 4: 'Paris' fits 2" in output
    assert "line 4: 'and Oslo?'" in output
    assert "3 questions have an average F1 of 33.3%" in output


def test_a_key_or_a_value_in_place_of_an_id_is_explained(run, tmp_path):
    (table := tmp_path / "firms.csv").write_text("id,name,vat\n7,Acme,X1\n")
    lines = [{"text": "Acme", "spans": [span(0, 4, "7")]}, {"text": "A", "entities": ["7", "X1"]}]
    write_corpus(corpus := tmp_path / "a.jsonl", lines)
    output = run("mmrn", "check", corpus, "--kb", table)
    assert "line 1: '7' stands for an entity whose id is 'firms/7'" in output
    assert f"Unknown names:\n  {corpus}, line 2: 'X1' is a value of 'firms.vat'" in output


def test_plain_text_against_a_list_of_names(run, tmp_path):
    (corpus := tmp_path / "notes.txt").write_text("Ada left Oslo\nNo news\n")
    (names := tmp_path / "names.csv").write_text("name,label\nOslo,LOC\nADA,PER\n")
    assert "--names" in run("mmrn", "check", corpus, status=1)
    output = run("mmrn", "check", corpus, "--names", names)
    assert output.startswith(f"Listed names that no text holds:\n  {names}: 'ADA'\n\n")
    assert re.search(r"^LOC +1$", output, re.MULTILINE)
