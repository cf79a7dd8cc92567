import random
import runpy
from pathlib import Path

import pytest
import spacy
import srsly

from spacy_mmrn.corpus import make_example, supervision
from spacy_mmrn.corpus.fields import parse_record
from spacy_mmrn.corpus.predictions import predict_lines
from spacy_mmrn.corpus.training import create_corpus
from spacy_mmrn.errors import InputError
from spacy_mmrn.evaluation.assessment import assess
from spacy_mmrn.evaluation.report import render_report
from spacy_mmrn.kb.build import from_rows
from spacy_mmrn.learning import set_f1
from spacy_mmrn.relex.memory import Memory

WORDINGS = {
    "born_in": "was born in",
    "died_in": "died in",
    "works_in": "has a job in",
    "none": "never saw",
}


def names(rng, count):
    return ["".join(rng.sample("aeioubdklmnrst", 6)).title() for _ in range(count)]


def visits(count, seed=0):
    """One head has two tails, and some texts name the head where they state nothing."""
    rng = random.Random(seed)
    for number in range(count):
        who, first, second = names(rng, 3)
        text = f"{who} visited {first} and {second} ."
        text = f"Ask {who} . {text}" if number % 3 == 0 else text
        yield {"text": text, "triples": [[who, "visited", first], [who, "visited", second]]}
        yield {"text": f"{who} dreamt of {first} .", "triples": []}


@pytest.fixture(scope="module")
def extractor(train):
    return train("mmrn_relex", visits(100), 80)


def test_overlapping_triples_are_learned_from_strings(extractor):
    assert assess(extractor, list(map(parse_record, visits(30, seed=1)))).scores["triples_f"] > 0.95


def test_arguments_have_the_offsets_of_the_mention_that_states_them(extractor):
    (line,) = predict_lines(extractor, [parse_record(next(visits(1, seed=1)))])
    assert len(line["triples"]) == 2
    for triple in parse_record(line).supervision.triples:
        assert line["text"][triple.head_start :].startswith(f"{triple.head} visited")


def test_a_span_sees_the_triples_inside_it_and_long_texts_work(extractor):
    doc = extractor(" ".join(line["text"] for line in visits(200, seed=2)))
    head, _, tail, _ = doc._.mmrn.triples[0]
    inside = doc[min(head.start, tail.start) : max(head.end, tail.end)]._.mmrn.triples
    assert 1 <= len(inside) < 100 < len(doc._.mmrn.triples)


def test_mistakes_are_reported(extractor):
    line = next(visits(1)) | {"triples": [["Ask", "visited", "and"]]}
    assert "Ask → visited → and" in render_report(assess(extractor, [parse_record(line)]), "title")


def test_what_a_partial_line_leaves_out_does_not_lower_confidence(extractor):
    line, component = next(visits(1, seed=1)), extractor.get_pipe("mmrn_relex")
    partial = line | {"triples": line["triples"][:1], "partial": True}
    _, correct = component.judge([make_example(extractor, each) for each in (line, partial)])
    assert correct.tolist() == [True, True]


def test_training_recalls_a_triple_only_from_other_texts():
    words, fact = ("ada", "in", "oslo"), (("ada",), 0, ("oslo",))
    for copies, recalled in (1, 0), (2, 1):
        memory = Memory(Memory.survey(lambda copies=copies: [(words, {fact})] * copies))
        assert len(memory.recall([words], 9, [{fact}]).triples) == recalled
        assert memory.recall([("x",), words], 9).triples.tolist() == [[1, 0, 3]]


def test_bad_triples_are_named():
    triple = {"head": "Ada", "relation": "r", "tail": "ran", "head_span": {"start": 4, "end": 7}}
    with pytest.raises(InputError, match=r"""line 3.*"head_span" holds 'ran'"""):
        parse_record({"text": "Ada ran", "triples": [triple]}, "file", 3)
    lost = []
    line = {"text": "Ada ran", "triples": [["Ada", "r", "Oslo"]]}
    make_example(spacy.blank("en"), line, on_lost=lost.append)
    assert [each.text for each in lost] == ["Oslo"]


def test_a_knowledge_base_labels_raw_text(tmp_path):
    from_rows([("a", "Ada King"), ("o", "Oslo"), ("u", "US")], [("a", "born_in", "o")]).save(
        tmp_path / "kb"
    )
    (texts := tmp_path / "texts.txt").write_text("Ada King left Oslo, like us.\n")

    def read(factory):
        (nlp := spacy.blank("en")).add_pipe(factory)
        return list(
            map(supervision, create_corpus(texts, texts, facts=tmp_path / "kb")["train"](nlp))
        )

    assert [[t[:3] for t in x.triples] for x in read("mmrn_relex")] == [
        [("Ada King", "born_in", "Oslo")]
    ]
    assert [(x.pair[0].start, x.label) for x in read("mmrn_relcat")] == [
        (0, "born_in"),
        (14, "none"),
    ]


@pytest.mark.parametrize("factory", ["mmrn_relcat", "mmrn_textcat"])
def test_the_selector_drops_planted_wrong_labels(factory, train, tmp_path, capsys):
    rng, lines = random.Random(0), []
    for number in range(600):
        (who, where), (label, wrong) = names(rng, 2), rng.sample(list(WORDINGS), 2)
        text = f"{who} {WORDINGS[label]} {where}"
        lines.append({"id": number, "text": text, "label": wrong if number % 5 == 0 else label})
        if factory == "mmrn_relcat":
            lines[-1] |= {
                "head": {"start": 0, "end": 6},
                "tail": {"start": len(text) - 6, "end": len(text)},
            }
    settings = {"structure": "none"} if factory == "mmrn_textcat" else {}
    nlp = train(factory, lines, 120, select=True, warm_start=40, **settings)
    nlp.to_disk(tmp_path)
    decisions = list(srsly.read_jsonl(tmp_path / factory / "selection.jsonl"))
    dropped = {int(line["id"]) for line in decisions if not line["kept"]}
    assert set_f1(dropped, set(range(0, 600, 5))) > 0.8
    assert 0.7 < nlp.evaluate([make_example(nlp, lines[1])])["selector_kept"] < 0.9
    assert "The selector keeps" in capsys.readouterr().out


def test_the_example_goes_from_texts_to_an_answer(tmp_path, capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/facts/run.py"))["main"](tmp_path)
    fact, answer = capsys.readouterr().out.splitlines()[-2:]
    assert answer.partition("? ")[2] == fact.split()[-1].rstrip(".")


def test_entity_types_are_learned_on_the_side(train):
    def typed(line):
        names = dict.fromkeys(name for triple in line["triples"] for name in triple[::2])
        starts = {line["text"].rindex(name): name for name in names}
        spans = [
            {"start": at, "end": at + len(name), "label": "NAME"} for at, name in starts.items()
        ]
        return line | {"spans": spans, "partial": not spans}

    nlp = train("mmrn_relex", map(typed, visits(40)), 30)
    component, doc = nlp.get_pipe("mmrn_relex"), nlp.make_doc("Bakilo visited Tusemo and Darni .")
    types = component.shim.averaged.types(component.encode([doc])).argmax(dim=1)
    assert types.tolist() == [1, 0, 1, 0, 1, 0]
