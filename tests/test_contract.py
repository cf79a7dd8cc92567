"""What every component promises. Each file of `contract/` gives one component's small case.

A case has FACTORY, SCORE, RECORDS (corpus lines) and `prepare(nlp)`, and may have STEPS, SETTINGS
and NEEDS_NO_LABELS.
"""

import importlib
import json
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest
import spacy
import srsly
import torch
from spacy.tokens import Doc, DocBin
from thinc.api import Adam, fix_random_seed

from spacy_mmrn.corpus import make_example
from spacy_mmrn.errors import MmrnError
from spacy_mmrn.learning import feedback_reward

CASES = sorted(path.stem for path in (Path(__file__).parent / "contract").glob("*.py"))
LISTENER = {"@architectures": "spacy.Tok2VecListener.v1", "width": 96, "upstream": "*"}


@pytest.fixture(params=CASES)
def case(request):
    return importlib.import_module(f"tests.contract.{request.param}")


@pytest.fixture
def nlp(case):
    return trained(case)


def build(case, listens=False, **settings):
    nlp = spacy.blank("en")
    case.prepare(nlp)
    if listens:
        nlp.add_pipe("tok2vec")
        settings["model"] = {"tok2vec": LISTENER}
    nlp.add_pipe(case.FACTORY, config=getattr(case, "SETTINGS", {}) | settings)
    return nlp


def train(nlp, case, steps=None, seed=0):
    fix_random_seed(seed)
    examples = [make_example(nlp, record) for record in case.RECORDS]
    nlp.initialize(lambda: examples)
    optimizer = Adam(0.005, use_averages=False)
    for _ in range(steps or getattr(case, "STEPS", 40)):
        nlp.update(examples, sgd=optimizer, drop=0.1)
    return nlp


@cache
def trained(case):
    return train(build(case), case)


def texts(case):
    return [record["text"] for record in case.RECORDS]


def score(nlp, case):
    return nlp.evaluate([make_example(nlp, record) for record in case.RECORDS])[case.SCORE]


def flatten(value):
    if isinstance(value, dict):
        return flatten(list(value.items()))
    if isinstance(value, list | tuple):
        return [len(value), *(leaf for part in value for leaf in flatten(part))]
    return [value]


def outputs(docs):
    """Everything that the components wrote, as one flat list."""
    docs = list(docs)
    described = [
        [doc._.mmrn.to_dict(), [[e.text, e.label_, e.kb_id_, e._.mmrn.to_dict()] for e in doc.ents]]
        for doc in docs
    ]
    for doc, parts in zip(docs, described, strict=True):
        groups = {
            key: [[s.start_char, s.text, s.label_] for s in g] for key, g in doc.spans.items()
        }
        parts += [doc.cats, groups]
    return flatten(json.loads(json.dumps(described)))


def assert_same(docs, nlp, case):
    expected = outputs(map(nlp, texts(case)))
    assert expected != outputs(map(nlp.make_doc, texts(case))), "nothing was written"
    assert outputs(docs) == pytest.approx(expected, abs=1e-3)


def test_learns_a_small_set(nlp, case):
    assert score(nlp, case) == 1.0


def test_untrained_says_how_to_train_or_source(case):
    with pytest.raises(MmrnError, match=r"(?s)spacy train.*source="):
        build(case)("Some text")


def test_save_and_load(nlp, case, tmp_path):
    nlp.to_disk(tmp_path)
    assert_same(spacy.load(tmp_path).pipe(texts(case)), nlp, case)


def test_loading_does_not_unpickle(nlp, case, tmp_path, monkeypatch):
    nlp.to_disk(tmp_path)
    for module, name in [(pickle, "load"), (pickle, "loads"), (torch, "load")]:
        monkeypatch.setattr(module, name, lambda *args, **kwargs: pytest.fail("unpickled"))
    assert case.FACTORY in spacy.load(tmp_path).pipe_names


def test_a_newer_format_is_refused(nlp, case):
    component = nlp.get_pipe(case.FACTORY)
    state = srsly.msgpack_loads(component.to_bytes())
    with pytest.raises(MmrnError, match="newer"):
        component.from_bytes(srsly.msgpack_dumps(state | {"version": state["version"] + 1}))


def test_settings_can_be_overridden_at_loading_and_need_no_user_code(nlp, case, tmp_path):
    nlp.to_disk(tmp_path)
    settings = {"beam_width": 7, "reward": "not-registered", "objective": "nor-this"}
    loaded = spacy.load(tmp_path, config={"components": {case.FACTORY: settings}})
    assert loaded.get_pipe(case.FACTORY).beam_width == 7
    assert score(loaded, case) == 1.0


def test_bytes(nlp, case):
    copy = spacy.blank("en").from_config(nlp.config).from_bytes(nlp.to_bytes())
    assert_same(copy.pipe(texts(case)), nlp, case)


def test_predictions_follow_further_training(case):
    nlp = train(build(case), case, steps=1)
    list(nlp.pipe(texts(case)))
    examples, optimizer = [make_example(nlp, record) for record in case.RECORDS], Adam(0.02)
    for _ in range(5):
        nlp.update(examples, sgd=optimizer)
    fresh = build(case).from_bytes(nlp.to_bytes())
    encoded = [each.get_pipe(case.FACTORY).encode([each.make_doc("A b")]) for each in (nlp, fresh)]
    torch.testing.assert_close(*encoded)
    assert outputs(nlp.pipe(texts(case))) == outputs(fresh.pipe(texts(case)))


def test_a_feedback_reward_is_refused_where_it_has_no_use():
    feedback_reward("indifferent")(lambda analysis, feedback: 0)
    case = importlib.import_module("tests.contract.relex")
    with pytest.raises(MmrnError, match="can't learn from the feedback reward"):
        train(build(case, reward="indifferent"), case)


def test_pickle_as_spawned_workers_need(nlp, case):
    assert_same(pickle.loads(pickle.dumps(nlp)).pipe(texts(case)), nlp, case)


def test_source(nlp, case):
    other = spacy.blank("en")
    for name in nlp.pipe_names:
        other.add_pipe(name, source=nlp)
    assert_same(other.pipe(texts(case)), nlp, case)


def test_empty_and_blank_texts(nlp, case):
    blanks = ["", " ", "\n\n", " \t "]
    docs = list(nlp.pipe([*blanks, *texts(case), *blanks]))
    assert_same(docs[4:-4], nlp, case)
    for doc in [*docs[:4], *docs[-4:], *map(nlp, blanks), *nlp.pipe(blanks)]:
        assert not doc.ents
        assert not any(doc.spans.values())
        assert not doc._.mmrn.answers


def test_trains_on_empty_and_unlabelled_texts(case):
    nlp = train(build(case), case, steps=1)
    for batch in ([""], [" "], ["", texts(case)[0]]):
        examples = [make_example(nlp, {"text": text}) for text in batch]
        loss = nlp.update(examples, sgd=Adam())[case.FACTORY]
        is_learned = getattr(case, "NEEDS_NO_LABELS", False) and "".join(batch).strip()
        assert loss > 0 if is_learned else loss == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("batch_size", [2, 5, 1000])
def test_the_same_result_in_any_batch(nlp, case, batch_size):
    docs = list(nlp.pipe(texts(case)[::-1], batch_size=batch_size))
    assert_same(docs[::-1], nlp, case)


@pytest.mark.parametrize("start", [None, "fork"])
def test_two_processes_after_the_parent_used_two_threads(nlp, case, start, monkeypatch):
    monkeypatch.setattr("spacy.language.mp", multiprocessing.get_context(start))
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        torch.ones(500, 500) @ torch.ones(500, 500)
        many = texts(case) * 20
        docs = list(nlp.pipe(many, n_process=2, batch_size=len(many) // 2))
    finally:
        torch.set_num_threads(threads)
    assert_same(docs[-len(case.RECORDS) :], nlp, case)


def test_the_word_encoder_runs_on_one_thread_and_gives_the_others_back(nlp, case):
    seen, copy = [], pickle.loads(pickle.dumps(nlp))
    component = copy.get_pipe(case.FACTORY)
    shim = component.model.get_ref("tok2vec").shims[0]
    for network in shim.trained(0.0), shim.averaged:
        network.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
    torch.set_num_threads(2)
    try:
        copy(texts(case)[0])
        copy.update([make_example(copy, record) for record in case.RECORDS])
        assert (set(seen), torch.get_num_threads()) == ({1}, 2) and len(seen) > 1
    finally:
        torch.set_num_threads(1)


def test_four_threads_at_once(nlp, case):
    with ThreadPoolExecutor(4) as pool:
        for docs in pool.map(lambda _: [nlp(text) for text in texts(case)], range(4)):
            assert_same(docs, nlp, case)


def test_in_a_memory_zone(nlp, case):
    expected = outputs(nlp.pipe(texts(case)))
    for _ in range(2):
        with nlp.memory_zone():
            assert outputs(nlp.pipe(texts(case))) == pytest.approx(expected, abs=1e-3)


def test_outputs_survive_storing_and_reshaping(nlp, case):
    docs = list(nlp.pipe(texts(case)))
    assert_same([Doc(nlp.vocab).from_bytes(doc.to_bytes()) for doc in docs], nlp, case)
    stored = DocBin(docs=docs, store_user_data=True).to_bytes()
    assert_same(DocBin().from_bytes(stored).get_docs(spacy.blank("en").vocab), nlp, case)
    merged, start, parts = Doc.from_docs(docs), 0, []
    for doc in docs:
        parts.append(merged[start : (start := start + len(doc))].as_doc(copy_user_data=True))
    # spaCy itself carries no classes or span groups through these.
    assert [p._.mmrn.to_dict() for p in parts] == [doc._.mmrn.to_dict() for doc in docs]
    if not any(doc.spans or doc.cats for doc in docs):
        assert_same(parts, nlp, case)
    for doc in docs:
        with doc.retokenize() as retokenizer:
            for entity in doc.ents:
                retokenizer.merge(entity)
    assert_same(docs, nlp, case)


def test_a_shared_encoder_learns_through_a_listener(case):
    nlp = train(build(case, listens=True), case, steps=1)
    before = nlp.get_pipe("tok2vec").predict([nlp.make_doc("a text")])[0]
    nlp = train(build(case, listens=True), case)
    assert score(nlp, case) == 1.0
    assert abs(nlp.get_pipe("tok2vec").predict([nlp.make_doc("a text")])[0] - before).max() > 0.1
    with nlp.select_pipes(disable="tok2vec"), pytest.raises(MmrnError, match="shared encoder"):
        nlp(texts(case)[0])


def test_the_same_seed_gives_the_same_model(case):
    first, again, other = (
        train(build(case), case, steps=3, seed=seed).get_pipe(case.FACTORY).to_bytes()
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("objective", ["reinforce", "reinforce+"])
def test_other_objectives_train(case, objective):
    nlp = train(build(case, objective=objective), case, steps=1)
    component = nlp.get_pipe(case.FACTORY)
    before = component.to_bytes()
    losses = nlp.update([make_example(nlp, record) for record in case.RECORDS], sgd=Adam())
    assert losses[case.FACTORY] != 0
    assert component.to_bytes() != before


def test_a_shared_word_encoder_runs_on_one_thread_too():
    nlp, seen = spacy.blank("en"), []
    settings = {"model": {"@architectures": "spacy_mmrn.WordEncoder.v1"}}
    encoder = nlp.add_pipe("tok2vec", config=settings)
    nlp.initialize()
    network = encoder.model.shims[0].averaged
    network.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
    torch.set_num_threads(2)
    try:
        nlp("A text")
        assert (seen, torch.get_num_threads()) == ([1], 2)
    finally:
        torch.set_num_threads(1)
