from html.parser import HTMLParser

import pytest
import srsly

from spacy_mmrn.corpus import write_corpus

MARKUP = "<script>alert(1)</script>"


def line(text, *spans):
    keys = ("start", "end", "label")
    return {"id": MARKUP, "text": text, "spans": [dict(zip(keys, s, strict=True)) for s in spans]}


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_scores_and_the_report(run, ruler, tmp_path):
    lines = [
        line("Ada ran", (0, 3, "PER")),
        line(f"Ada Lee {MARKUP}", (0, 7, "PER")),
        line("Oslo won", (0, 4, MARKUP)),
        line("Bo saw Ada", (0, 2, "PER")),
        {"text": "Oslo is unlabelled"},
    ]
    write_corpus(corpus := tmp_path / "test.jsonl.gz", lines)
    scores, page = tmp_path / "scores.json", tmp_path / "new" / "report.html"
    assert "25.00" in run("mmrn", "evaluate", ruler, corpus, "--output", scores, "--html", page)
    assert srsly.read_json(scores)["ents_per_type"]["PER"]["f"] == pytest.approx(1 / 3)
    parsed = Page(page.read_text("utf-8"))
    kinds = {"Wrong boundary: 1", "Wrong label: 1", "Missed: 1", "Spurious: 1"}
    assert kinds | {MARKUP, "Ada Lee → PER"} <= set(parsed.texts)
    assert not parsed.tags & {"script", "link", "img"}


def test_a_corpus_that_cant_be_scored_is_an_error(run, ruler, tmp_path):
    write_corpus(corpus := tmp_path / "test.jsonl", [{"text": "Ada?", "answers": ["yes"]}])
    assert "has labels that" in run("mmrn", "evaluate", ruler, corpus, status=1)
