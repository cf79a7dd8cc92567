import numpy as np
import pytest
import spacy
import torch

from spacy_mmrn.arrays import offsets_of
from spacy_mmrn.encoders.context import (
    MARGIN,
    WINDOW,
    MentionMemory,
    PackedLstm,
)
from spacy_mmrn.encoders.layout import Layout
from spacy_mmrn.encoders.products import Dense
from spacy_mmrn.encoders.spelling import Letters, Lexicon
from spacy_mmrn.encoders.windows import cut_windows


def test_packed_texts_get_the_states_and_gradients_that_they_would_alone():
    torch.manual_seed(0)
    lengths = [3, 0, 40, 1, 7, 12, 5]
    lstm, words = PackedLstm(6, 5), torch.randn(sum(lengths), 6)
    packed = lstm(words, offsets_of(lengths))
    texts = [torch.nn.functional.pad(text, (0, 1)) for text in words.split(lengths) if len(text)]
    alone = torch.cat([lstm.lstm(text)[0] for text in texts])
    torch.testing.assert_close(packed, alone)
    gradients = [torch.autograd.grad(out.sum(), list(lstm.parameters())) for out in (packed, alone)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_window_cores_tile_the_texts_and_margins_stay_inside_them():
    bounds = offsets_of([5, 0, 3 * WINDOW + 1, WINDOW])
    starts, ends, core_starts, core_ends = cut_windows(bounds, WINDOW, MARGIN)
    assert [*core_starts, bounds[-1]] == [0, *core_ends]
    assert (core_starts - starts).tolist() == [0, 0, MARGIN, MARGIN, MARGIN, 0]
    assert (ends - core_ends).tolist() == [0, MARGIN, MARGIN, MARGIN, 0, 0]


def test_a_word_remembers_its_other_mentions_only():
    torch.manual_seed(0)
    memory, states = MentionMemory(4, 3), torch.randn(3, 4, requires_grad=True)
    out = memory(states, torch.tensor([0, 1, 0]))
    assert not out[1].any()
    heard = torch.autograd.grad(out[0].sum(), states)[0].abs().sum(1) > 1e-6
    assert heard.tolist() == [False, False, True]


def test_letters_do_not_depend_on_the_neighbouring_words():
    letters = Letters(8)
    torch.testing.assert_close(letters(["a", "Zürich", "x" * 999])[1], letters(["Zürich"])[0])


def test_letters_predict_what_they_give_in_training():
    letters, words = Letters(20).eval(), ["a", "Zürich", "x" * 999]
    expected = letters(words)
    with torch.inference_mode():
        torch.testing.assert_close(letters(words), expected)


def test_an_unseen_word_never_borrows_a_row():
    lexicon, rng = Lexicon(50, 4), np.random.default_rng(0)
    seen, unseen = rng.integers(1, 2**63, (2, 10)).astype(np.uint64)
    lexicon.train()(seen)
    assert lexicon.eval()(seen).any(dim=1).sum() >= 9
    assert not lexicon(unseen).any()


@pytest.mark.parametrize("trailing", ["", "\n"])
def test_layout_passes_marks_from_whitespace_to_the_next_word(trailing):
    nlp = spacy.blank("en")
    docs = [nlp("a  b\n c" + trailing), nlp(""), nlp(" d e")]
    docs[0][1].is_sent_start = True
    layout = Layout.of(docs)
    assert layout.bounds.tolist() == [0, 3, 3, 5]
    assert layout.sentence_starts.tolist() == [True, True, False, True, False]
    assert layout.line_starts.tolist() == [True, False, True, True, False]


@pytest.mark.parametrize("width", [5, 20, 32])
@pytest.mark.parametrize("lengths", [[1], [30, 0], [*range(31), 3 * WINDOW + 1]])
def test_the_predicting_lstm_agrees_with_torch(lengths, width):
    torch.manual_seed(0)
    lstm, rows = PackedLstm(6, width).eval(), 5 * torch.randn(9, 6)
    bounds, row_of = offsets_of(lengths), np.random.default_rng(0).integers(9, size=sum(lengths))
    expected = lstm(rows[row_of], bounds)
    torch.testing.assert_close(lstm(rows, bounds, row_of), expected)
    with torch.inference_mode():
        torch.testing.assert_close(lstm(rows, bounds, row_of), expected)


@pytest.mark.parametrize("shape", [(0, 3, 5), (1, 1, 1), (7, 33, 90), (101, 20, 64)])
def test_the_predicting_product_agrees_with_torch_and_follows_new_weights(shape):
    layer, rows = Dense(*shape[1:]).eval(), torch.randn(shape[:2])
    for _ in range(2):
        expected = layer(rows)
        with torch.no_grad():
            torch.testing.assert_close(layer(rows), expected)
            assert torch.equal(layer(rows[-1:]), layer(rows)[-1:])
            layer.weight.neg_()
        layer.forget()
