import pytest
import srsly

ADA = {"start": 0, "end": 3, "label": "PER"}


@pytest.fixture
def predict(run, ruler, tmp_path):
    def predict(content, name, *options):
        (tmp_path / name).write_text(content)
        run("mmrn", "predict", ruler, tmp_path / name, tmp_path / "out.jsonl", *options)
        return list(srsly.read_jsonl(tmp_path / "out.jsonl"))

    return predict


@pytest.mark.parametrize("n_process", [1, 2])
def test_a_text_file_gives_a_line_per_line_in_order(predict, n_process):
    texts = [f"Ada {number}" if number % 5 else "" for number in range(23)]
    lines = predict("\n".join(texts), "in.txt", "--n-process", n_process, "--batch-size", 2)
    assert lines == [{"text": text, "spans": [ADA] if text else []} for text in texts]


def test_fields_pass_through_and_labels_do_not(predict):
    kept = {"id": 3, "text": "Ada ran", "meta": {"source": "x"}, "desk": ["news"]}
    gold = {
        "spans": [{"start": 4, "end": 7}],
        "answers": ["x"],
        "partial": True,
        "answer": "reject",
    }
    assert predict(srsly.json_dumps(kept | gold), "in.jsonl") == [kept | {"spans": [ADA]}]


def test_conll_keeps_its_tokens(predict):
    assert predict("Ada O\ncan't B-X\n", "in.conll") == [
        {"text": "Ada can't", "tokens": ["Ada", "can't"], "spans": [ADA]}
    ]


def test_a_bad_line_leaves_no_output(run, ruler, tmp_path):
    (corpus := tmp_path / "in.jsonl").write_text('{"text": "a"}\n' * 9 + "{\n")
    output = run("mmrn", "predict", ruler, corpus, tmp_path / "out.jsonl", "-b", 2, status=1)
    assert output.startswith(f"Error: {corpus}, line 10: not valid JSON")
    assert list(tmp_path.iterdir()) == [corpus]


def test_mistakes_are_one_line(run, ruler, tmp_path):
    (corpus := tmp_path / "in.jsonl").write_text('{"text": "a"}\n')
    output = tmp_path / "out.jsonl"
    for arguments, message in [
        ((tmp_path / "absent", corpus, output), "can't be loaded"),
        ((ruler, tmp_path / "absent", output), "no such file"),
        ((ruler, corpus, corpus), "would change the input"),
        ((ruler, corpus, tmp_path / "out.spacy"), "should end in .jsonl"),
        ((ruler, corpus, output, "--kb", tmp_path), "has no mmrn_kb"),
        ((ruler, corpus, output, "--components.absent.x", 1), "absent -> x"),
    ]:
        assert message in run("mmrn", "predict", *arguments, status=1)


@pytest.mark.parametrize(
    "arguments", [("predict", "m", "a.txt", "b.jsonl"), ("evaluate", "m", "a")]
)
def test_a_mistyped_option_is_one_message(run, arguments):
    assert "no option --threshold" in run("mmrn", *arguments, "--threshold=0.5", status=1)
