import importlib
import string
from pathlib import Path

import pytest
import spacy
import srsly
from thinc.api import Adam, fix_random_seed

from spacy_mmrn.corpus import make_example
from spacy_mmrn.kb.build import from_rows

NAMES = sorted(path.stem for path in (Path(__file__).parents[1] / "contract").glob("*.py"))
CASES = {name: importlib.import_module(f"tests.contract.{name}") for name in NAMES}


@pytest.fixture(scope="session")
def tiny_transformer(tmp_path_factory):
    """A folder with a one-layer BERT of random weights, which knows the cases' words."""
    pytest.importorskip("spacy_transformers")
    from transformers import BertConfig, BertModel, BertTokenizer

    texts = [record["text"] for case in CASES.values() for record in case.RECORDS]
    words = sorted({word.strip("?.") for text in texts for word in text.lower().split()})
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"?.", *letters, *words])
    folder = tmp_path_factory.mktemp("transformer")
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    BertTokenizer(vocab=vocabulary, model_max_length=512).save_pretrained(folder)
    fix_random_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(pieces), num_hidden_layers=1, **shape)).save_pretrained(
        folder
    )
    return str(folder)


@pytest.fixture(params=CASES)
def task(request, tmp_path):
    """A component's name and case, and the `spacy train` overrides for its data."""
    case, nlp = CASES[request.param], spacy.blank("en")
    srsly.write_jsonl(corpus := tmp_path / "corpus.jsonl", case.RECORDS)
    overrides = {"paths.train": str(corpus), "paths.dev": str(corpus)}
    steps = 2 * getattr(case, "STEPS", 40)
    settings = getattr(case, "SETTINGS", {})
    overrides |= {f"components.{case.FACTORY}.{key}": value for key, value in settings.items()}
    case.prepare(nlp)
    if "mmrn_kb" in nlp.pipe_names:
        nlp.get_pipe("mmrn_kb").kb.save(tmp_path / "kb")
        overrides["paths.kb"] = str(tmp_path / "kb")
    return (
        request.param,
        case,
        overrides | {"training.max_steps": steps, "training.eval_frequency": steps},
    )


@pytest.fixture(scope="session")
def saved_pipeline(tmp_path_factory):
    """A recogniser, a linker and an answerer over one knowledge base, and texts for them."""
    nlp, linker = spacy.blank("en"), CASES["linker"]
    CASES["kbqa"].prepare(nlp)
    owner = nlp.get_pipe("mmrn_kb")
    owner.kb = from_rows([e for e in linker.ENTITIES if e[0] != "Q4"], base=owner.kb)
    cases = [CASES[name] for name in ("ner", "linker", "kbqa")]
    for case in cases:
        nlp.add_pipe(case.FACTORY)
    records = [record for case in cases for record in case.RECORDS]
    examples = [make_example(nlp, record) for record in records]
    fix_random_seed(0)
    nlp.initialize(lambda: examples)
    optimizer = Adam(0.005, use_averages=False)
    for _ in range(30):
        nlp.update(examples, sgd=optimizer)
    nlp.to_disk(folder := tmp_path_factory.mktemp("pipeline"))
    return str(folder), [record["text"] for record in records]
