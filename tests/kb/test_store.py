import multiprocessing
import os
import pickle
import signal
import tracemalloc
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import pyarrow as pa
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_mmrn.errors import InputError, MmrnError
from spacy_mmrn.kb import storage, store
from spacy_mmrn.kb.build import from_rows, load_kb
from spacy_mmrn.kb.draft import Draft, blanks
from spacy_mmrn.kb.store import KnowledgeBase
from tests.kb.reading import content, entities, facts

ENTITIES = [
    {"id": "q1", "name": "Zoë Núñez", "types": ["person"], "description": "a pilot", "age": 41},
    {"id": "q2", "name": "Oslo, Norway", "types": "city|capital"},
    {"id": "m1"},
]
TRIPLES = [("q1", "stay", "m1"), ("m1", "in", "q2"), ("m1", "since", "1950-3-7")]
ALIASES = [("Christiania", "q2", 3)]
fork = multiprocessing.get_context("fork")


@pytest.fixture
def kb():
    return from_rows(ENTITIES, TRIPLES, ALIASES)


@given(st.lists(st.tuples(*map(st.sampled_from, ("abcd", "rs", "abcde"))), max_size=25))
def test_edges_are_the_triples_sorted_in_both_directions(triples):
    kb = from_rows(triples=triples)
    for node in range(len(kb)):
        own = slice(kb.offsets[node], kb.offsets[node + 1])
        forward = {(2 * kb.relation(r), kb.node(o)) for s, r, o in triples if s == kb.ids[node]}
        back = {(2 * kb.relation(r) + 1, kb.node(s)) for s, r, o in triples if o == kb.ids[node]}
        assert list(zip(kb.relations[own], kb.targets[own], strict=True)) == sorted(forward | back)


def test_look_ups(kb):
    assert kb.node("q3") is None
    assert kb.named("ZOE-NUNEZ") == kb.find("q1") == [kb.node("q1")]
    assert kb.named("christiania") == [kb.node("q2")]
    assert kb.named("Zoë") == []
    assert [kb.ids[node] for node in kb.find("41.0") + kb.find("1950/3/7")] == ["41", "1950-03-07"]


def test_the_first_format_still_opens(kb):
    assert content(KnowledgeBase.open(Path(__file__).parent / "format_1")) == content(kb)


def test_an_index_of_another_version_is_made_again(kb, tmp_path, monkeypatch):
    kb.save(tmp_path)
    monkeypatch.setattr(store, "INDEX_VERSION", -1)
    opened = KnowledgeBase.open(tmp_path)
    assert opened.meta["index_version"] == -1
    assert opened.named("zoe nunez") == [0]


def test_a_newer_or_damaged_file_is_refused(kb, tmp_path, monkeypatch):
    data = kb.to_bytes()
    with pytest.raises(InputError, match="damaged"):
        KnowledgeBase.from_bytes(data[: len(data) // 2])
    monkeypatch.setattr(storage, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="upgrade"):
        KnowledgeBase.from_bytes(data)


def test_pickled_by_path_only_for_workers_and_while_the_file_holds_it(kb, tmp_path):
    kb.save(tmp_path)
    opened = KnowledgeBase.open(tmp_path)
    assert len(for_worker := ForkingPickler.dumps(opened)) < 1000
    assert pickle.loads(for_worker).file == opened.file
    pickled = pickle.dumps(opened)
    from_rows([("x", "X")]).save(tmp_path)
    assert content(pickle.loads(ForkingPickler.dumps(opened))) == content(kb)
    assert content(pickle.loads(pickled)) == content(kb)


def test_a_million_nodes_open_without_being_read(tmp_path):
    draft = Draft()
    draft.add_nodes(pa.array(range(1_000_000)).cast(pa.large_string()), blanks(1_000_000))
    draft.finish().save(tmp_path)
    tracemalloc.start()
    before = pa.total_allocated_bytes()
    kb = load_kb(tmp_path)
    used = tracemalloc.get_traced_memory()[1] + pa.total_allocated_bytes() - before
    tracemalloc.stop()
    assert used < 1_000_000
    assert kb.node("999999") == 999_999


def test_an_unchanged_file_is_not_written_again(kb, tmp_path):
    kb.save(tmp_path)
    before = (tmp_path / "kb.arrow").stat()
    from_rows(ENTITIES, TRIPLES, ALIASES).save(tmp_path)
    assert (tmp_path / "kb.arrow").stat().st_ino == before.st_ino


def test_adding_keeps_everything_and_updates_known_ids(kb):
    grown = from_rows([("q3", "Bergen"), ("q2", "Oslo", "port")], [("q3", "near", "q2")], base=kb)
    assert facts(grown) == facts(kb) | {("q3", "near", "q2", "ENTITY")}
    assert entities(grown)["q2"] == ("Oslo", "", {"city", "capital", "port"})
    assert grown.named("Christiania") == grown.find("q2")
    with pytest.raises(MmrnError, match="'q9' is not an entity's id"):
        from_rows(aliases=[("typo", "q9")], base=kb)


def grow(folder, times=1):
    for _ in range(times):
        kb = load_kb(folder)
        from_rows([(f"new{len(kb)}", "New")], base=kb).save(folder)


def test_readers_see_a_whole_store_while_another_process_saves(kb, tmp_path):
    kb.save(tmp_path)
    mapped = load_kb(tmp_path)
    writer = fork.Process(target=grow, args=(tmp_path, 20))
    writer.start()
    while writer.is_alive():
        assert facts(load_kb(tmp_path)) == facts(kb)
    assert load_kb(tmp_path).n_entities == kb.n_entities + 20
    assert content(mapped) == content(kb)


def test_a_save_killed_half_way_loses_nothing(kb, tmp_path, monkeypatch):
    def die(sink, *_):
        sink.write(b"ARROW1" * 9999)
        os.kill(os.getpid(), signal.SIGKILL)

    kb.save(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "write", die)
        writer = fork.Process(target=grow, args=(tmp_path,))
        writer.start()
        writer.join()
    assert writer.exitcode == -signal.SIGKILL
    assert content(load_kb(tmp_path)) == content(kb)
    grow(tmp_path)
    assert load_kb(tmp_path).n_entities == kb.n_entities + 1
    assert not list(tmp_path.glob("*.part"))


def test_saving_over_someone_elses_additions_is_refused(kb, tmp_path):
    kb.save(tmp_path)
    mine = from_rows([("mine", "Mine")], base=load_kb(tmp_path))
    grow(tmp_path)
    with pytest.raises(InputError, match="changed this since"):
        mine.save(tmp_path)


def test_a_component_with_no_store_says_how_to_give_one():
    with pytest.raises(MmrnError, match=r"--paths\.kb"):
        _ = spacy.blank("en").add_pipe("mmrn_kb").kb
