"""The transformer configs, on a tiny model."""

import pickle
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
import spacy
import torch
from hypothesis import given
from hypothesis import strategies as st
from spacy.cli.train import train
from spacy.tokens import Doc
from spacy.util import load_config, load_model_from_config
from spacy.vocab import Vocab
from thinc.api import Adam, fix_random_seed

from spacy_mmrn.corpus import make_example
from spacy_mmrn.encoders.transformer import create_windows
from tests.contract import kbqa, linker, ner

CONFIGS = Path(__file__).resolve().parents[2] / "configs"


def score(nlp, case):
    return nlp.evaluate([make_example(nlp, record) for record in case.RECORDS])[case.SCORE]


def test_a_config_trains_a_pipeline_that_takes_any_text(task, tiny_transformer, tmp_path):
    name, case, overrides = task
    overrides["paths.transformer"] = tiny_transformer
    overrides["components.transformer.model.learn_rate_share"] = 1.0
    overrides["training.optimizer.learn_rate.warmup_steps"] = 1
    overrides["training.optimizer.learn_rate.initial_rate"] = 0.005
    train(CONFIGS / f"{name}_trf.cfg", tmp_path / "out", overrides=overrides)
    nlp = spacy.load(tmp_path / "out" / "model-best")
    assert score(nlp, case) == 1.0
    blanks = ["", " ", "\n", "\u200b"]
    for docs in (map(nlp, blanks), nlp.pipe(blanks)):
        assert not any(doc._.mmrn.answers for doc in docs)
    text = case.RECORDS[0]["text"]
    _, doc, long = nlp.pipe(["", text, f"{text} " * 100])
    assert [e.text for e in doc.ents] == [e.text for e in nlp(text).ents]
    assert len(long._.trf_data.wordpieces) > 1
    after = nlp(f"{'a-' * 2500}a{' ' * 5000}{text}")._.trf_data
    assert all(n or t.is_space for n, t in zip(after.align.lengths[-len(doc) :], doc, strict=True))
    assert score(pickle.loads(pickle.dumps(nlp)), case) == 1.0

    nlp.replace_listeners("transformer", case.FACTORY, ["model.tok2vec"])
    nlp.remove_pipe("transformer")
    nlp.to_disk(tmp_path / "alone")
    assert score(spacy.load(tmp_path / "alone"), case) == 1.0


@given(st.lists(st.sampled_from(["a", "word", "12,345", "x" * 70]), max_size=40))
def test_windows_cover_a_text_in_order_within_their_size(words):
    (windows,) = create_windows(size=20)([Doc(Vocab(), words)])
    assert {token.i for window in windows for token in window} == set(range(len(words)))
    assert all(a.start < b.start and a.end < b.end for a, b in pairwise(windows))
    assert all(len(window) == 1 or sum(map(len, window)) <= 3 * 20 for window in windows)


@pytest.fixture
def shared(tiny_transformer):
    """Three components on one transformer."""
    nlp = spacy.blank("en")
    linker.prepare(nlp)
    triples = [(country, "capital", capital) for country, (capital, _) in kbqa.COUNTRIES.items()]
    entities = [(name, name) for triple in triples for name in triple[::2]]
    nlp.get_pipe("mmrn_kb").add(entities, triples)
    overrides = {"paths.transformer": tiny_transformer}
    for name in ("ner", "linker", "kbqa"):
        components = load_config(CONFIGS / f"{name}_trf.cfg", overrides, True)["components"]
        for key in ("transformer", f"mmrn_{name}"):
            if key not in nlp.pipe_names:
                nlp.add_pipe(components[key].pop("factory"), config=components[key])
    return nlp


def change_of_weights(nlp, records):
    """The largest change that one update makes to the transformer."""
    fix_random_seed(0)
    weights = list(nlp.get_pipe("transformer").model.transformer.parameters())
    before, optimizer = [each.clone() for each in weights], Adam(0.01, L2=0.0, use_averages=False)
    nlp.update([make_example(nlp, record) for record in records], sgd=False)
    nlp.get_pipe("transformer").finish_update(optimizer)
    return max((new - old).abs().max().item() for new, old in zip(weights, before, strict=True))


def test_components_share_a_transformer_which_learns_at_its_own_rate(shared):
    records = [*ner.RECORDS, *linker.RECORDS, *kbqa.RECORDS[::3], {"text": ""}]
    shared.initialize(lambda: [make_example(shared, record) for record in records])
    assert len(shared.get_pipe("transformer").listeners) == 3
    assert change_of_weights(shared, [{"text": "No labels"}]) == pytest.approx(0, abs=1e-7)
    share = shared.config["components"]["transformer"]["model"]["learn_rate_share"]
    # The first step with a gradient moves a weight by about the rate.
    assert 0.5 < change_of_weights(shared, records) / (0.01 * share) < 1.1


def test_bfloat16_is_used_where_the_processor_has_it(tiny_transformer, monkeypatch):
    config = load_config(CONFIGS / "ner_trf.cfg", {"paths.transformer": tiny_transformer}, True)
    nlp = spacy.blank("en")
    component = nlp.add_pipe(
        "transformer", config={"model": config["components"]["transformer"]["model"]}
    )
    nlp.initialize()
    seen, layer = [], component.model.transformer.encoder.layer[0].intermediate.dense
    layer.register_forward_hook(lambda _, __, output: seen.append(output.dtype))
    for has_it in (True, False):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda has=has_it: {"avx512_bf16": has})
        assert nlp("Oslo")._.trf_data.tensors[0].dtype == "float32"
    assert seen == [torch.bfloat16, torch.float32]


def test_a_checkpoint_stored_in_16_bits_trains_and_is_saved_in_32(tiny_transformer, tmp_path):
    from transformers import AutoModel

    shutil.copytree(tiny_transformer, half := tmp_path / "half")
    AutoModel.from_pretrained(half).half().save_pretrained(half)
    config = load_config(CONFIGS / "ner_trf.cfg", {"paths.transformer": str(half)}, True)
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    examples = [make_example(nlp, record) for record in ner.RECORDS]
    nlp.initialize(lambda: examples)
    nlp.update(examples, sgd=Adam())  # the tagger starts at zero, and passes no gradient back
    assert change_of_weights(nlp, ner.RECORDS) > 0
    nlp.to_disk(tmp_path / "saved")
    pair = [
        n.get_pipe("transformer").model.transformer for n in (nlp, spacy.load(tmp_path / "saved"))
    ]
    assert all(map(torch.equal, *(model.parameters() for model in pair), strict=True))


def test_windows_of_unlike_length_get_the_states_that_they_would_alone(shared):
    shared.initialize(
        lambda: [
            make_example(shared, record) for record in ner.RECORDS + kbqa.RECORDS + linker.RECORDS
        ]
    )
    component, texts = shared.get_pipe("transformer"), ["Oslo", "Lisbon " * 70, "New Delhi"]
    together = component.pipe(map(shared.make_doc, texts))
    for doc, text in zip(together, texts, strict=True):
        alone = component(shared.make_doc(text))._.trf_data.tensors[0]
        assert doc._.trf_data.tensors[0][:, : alone.shape[1]] == pytest.approx(alone, abs=0.05)


@pytest.fixture
def make_frozen(tiny_transformer, tmp_path):
    from transformers import AutoModel

    folder = str(shutil.copytree(tiny_transformer, tmp_path / "two-layers"))
    AutoModel.from_pretrained(tiny_transformer, num_hidden_layers=2).save_pretrained(folder)

    def make(n_layers):
        overrides = {"paths.transformer": folder}
        overrides["components.transformer.model.frozen_layers"] = n_layers
        nlp = load_model_from_config(
            load_config(CONFIGS / "ner_trf.cfg", overrides, True), auto_fill=True
        )
        examples = [make_example(nlp, record) for record in ner.RECORDS]
        nlp.initialize(lambda: examples)
        return nlp, nlp.get_pipe("transformer").model.transformer, examples

    return make


def test_only_the_layers_above_the_frozen_ones_learn(make_frozen):
    nlp, model, examples = make_frozen(1)
    before = {name: weights.clone() for name, weights in model.named_parameters()}
    for _ in range(3):  # spaCy applies a shared encoder's gradient one update late
        nlp.update(examples, sgd=Adam(0.01))
    changed = [name for name, new in model.named_parameters() if not new.equal(before[name])]
    assert {name.split(".")[2] for name in changed} == {"1"}


@pytest.mark.parametrize("room", [0, 2**20])
def test_a_wholly_frozen_transformer_reads_a_window_once_while_there_is_room(
    make_frozen, monkeypatch, room
):
    monkeypatch.setattr("spacy_mmrn.encoders.transformer_shim.MOST_REMEMBERED_BYTES", room)
    nlp, model, examples = make_frozen(99)
    texts, runs, optimizer = [example.text for example in examples], [], Adam(0.01)
    expected = [nlp(text)._.trf_data.tensors[0][0] for text in texts]
    nlp.update(examples[::2], sgd=optimizer)
    first = nlp.update(examples, sgd=optimizer)
    model.register_forward_hook(lambda *_: runs.append(1))
    losses = [nlp.update(examples[::-1], sgd=optimizer) for _ in range(20)]
    assert losses[-1]["mmrn_ner"] < first["mmrn_ner"]
    for doc, states in zip(nlp.pipe(texts), expected, strict=True):
        assert doc._.trf_data.tensors[0][0, : len(states)] == pytest.approx(states, abs=0.05)
    assert bool(runs) == (room == 0)
