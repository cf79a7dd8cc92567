"""Learning and scoring where lines list their entities, with no offsets."""

import pytest
import spacy
from thinc.api import Adam, fix_random_seed

from spacy_mmrn.corpus import make_example
from spacy_mmrn.corpus.fields import parse_record
from spacy_mmrn.evaluation.assessment import assess
from spacy_mmrn.learning import feedback_reward
from spacy_mmrn.linker.alignment import marked_mentions
from spacy_mmrn.linker.entity_scores import score_entity_lists

ENTITIES = [("nl", "Netherlands"), ("ru", "Russia"), ("msk", "Moscow"), ("al", "Ada Lovelace")]
ENTITIES += [("ny", "New York"), ("nyt", "New York Times"), ("p1", "Paris"), ("p2", "Paris")]


def prepare(lines, **settings):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("mmrn_kb").add(ENTITIES, aliases=[("the Netherlands", "nl")])
    nlp.add_pipe("mmrn_linker", config=settings)
    examples = [make_example(nlp, line) for line in lines]
    nlp.initialize(lambda: examples)
    return nlp, examples


def mentions(lines):
    nlp, examples = prepare(lines)
    marked = marked_mentions(examples, nlp.get_pipe("mmrn_linker").finder())
    pairs = zip(examples, marked, strict=True)
    return [[(eg.predicted[start:end].text, id) for start, end, id in own] for eg, own in pairs]


@pytest.mark.parametrize(
    ("text", "entities", "expected"),
    [
        ("We toured the Netherlands", ["nl"], [("Netherlands", "nl")]),
        (
            "The New York Times left New York",
            ["ny", "nyt"],
            [("New York Times", "nyt"), ("New York", "ny")],
        ),
        (
            "Ada Lovelace wrote; Lovelace won",
            ["Ada Lovelace"],
            [("Ada Lovelace", "al"), ("Lovelace", "al")],
        ),
        ("So Lovelace won in Russia", ["al"], [("Lovelace", "al")]),
    ],
)
def test_entities_are_aligned_to_their_mentions(text, entities, expected):
    assert mentions([{"text": text, "entities": entities}]) == [expected]


def test_an_alias_is_discovered_but_another_entitys_name_is_not_taken():
    lines = [
        {"text": f"some Dutch {thing}", "entities": ["nl"]} for thing in ("art", "food", "ice")
    ]
    lines += [{"text": f"to Moscow by {way}", "entities": ["ru"]} for way in ("air", "bus", "sea")]
    assert mentions(lines) == [[("Dutch", "nl")]] * 3 + [[]] * 3


def test_ambiguous_and_unknown_names_are_reported(caplog):
    prepare([{"text": "Paris and Rusia", "entities": ["Paris", "Rusia"]}])
    assert "such as 'Paris', fit several" in caplog.text
    assert "such as 'Rusia', are not in the knowledge base" in caplog.text


@pytest.mark.parametrize(("partial", "score"), [(False, 2 / 3), (True, 0.5**0.5)])
def test_lists_score_a_dev_set(partial, score):
    nlp, (example,) = prepare(
        [{"text": "Moscow , Russia", "entities": ["Moscow"], "partial": partial}]
    )
    doc = example.predicted
    doc.ents = [doc.char_span(0, 6, "X", kb_id="msk"), doc.char_span(9, 15, "X", kb_id="ru")]
    assert score_entity_lists([example], nlp.get_pipe("mmrn_kb").kb) == pytest.approx(score)
    assert nlp.get_pipe("mmrn_linker").score([example])["links_score"] == pytest.approx(score)


def test_learns_from_feedback():
    @feedback_reward("clicked")
    def clicked(links, feedback):
        return sum(1 if link.kb_id_ == feedback else -1 for link in links)

    lines = [
        {"text": "from Moscow to Russia", "feedback": "ru"},
        {"text": "to Paris", "feedback": "-"},
    ]
    nlp, examples = prepare(lines, reward="clicked")
    optimizer = Adam(0.01, use_averages=False)
    for _ in range(40):
        nlp.update(examples, sgd=optimizer)
    assert [link.kb_id_ for link in nlp(lines[0]["text"]).ents] == ["ru"]
    assert nlp.evaluate(examples)["links_score"] == 0.5


def test_mistakes_are_reported_where_lines_only_list_entities():
    line = {"text": "Russia", "entities": ["nl"]}
    nlp, _ = prepare([line], recall_bias=50.0)
    mistakes = assess(nlp, [parse_record(line, "test.jsonl", 1)]).findings["links"].mistakes
    assert [(mistake.kind, mistake.expected) for mistake in mistakes] == [
        ("Unlisted entity", []),
        ("Missed entity", ["nl"]),
    ]
