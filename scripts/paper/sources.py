"""Where the public corpora are, and their checksums. Most are third parties' copies."""

from pathlib import Path
from typing import NamedTuple

from ..common import Task

HOST = "https://raw.githubusercontent.com"


class Source(NamedTuple):
    name: str  # its path in the assets folder
    address: str  # its path on the host
    sha256: str  # in full or, for a graph file, its first digits


_CONLL = "synalp/NER/c0ea07c81ec3512b5047dcd804b0ac2b10a3bdfc/corpus/CoNLL-2003"
_NEEL = (
    "dice-group/Eaglet/f32d5dc71062e58bed29be7eb0b636fcc9c8a1dd"
    "/gerbil_data/datasets/microposts2014/Microposts2014-NEEL_challenge_Tweets"
)
_SMART = "scottyih/STAGG/6a4206b5108d917925f1c59f340b097929dbb0c3/webquestions.examples"
_GRAPHS = (
    "Shtn22/Graph-QA-Pipeline/17835d016ece2d2a1892480b510041c6f4a3e647"
    "/src/dataset/preprocess/dataset/webqsp"
)

# The hash of the lines "<sha256>  nodes/0.csv", "<sha256>  edges/0.csv" and so on.
GRAPHS_SHA256 = "bde56f44cf3791c0acaeac16d35a697f23077b9967f5e4ebe01b021ad4f5944c"

_FILES = {
    Task.NER: [
        Source(
            "conll2003/train.conll",
            f"{_CONLL}/eng.train",
            "eac0822f501353f265383ddf1edb0dcd42a1b6eefd3e383d7074db98c38eb41c",
        ),
        Source(
            "conll2003/dev.conll",
            f"{_CONLL}/eng.testa",
            "aedc4ccbd1ae9795feaa0e86fe72d195b0258abed9d705b630d1c889276fac1e",
        ),
        Source(
            "conll2003/test.conll",
            f"{_CONLL}/eng.testb",
            "0632f32c090ef31c223135b7fee3187a7cf8e65c4015c7866bb7783428cdd9a6",
        ),
    ],
    Task.LINKER: [
        Source(
            "neel2014/train.tsv",
            f"{_NEEL}TrainingSet.csv",
            "647ea3d8db8a75035a12e8d00e04a45d039d8d6c240f96e409ff68ed51f557de",
        ),
        Source(
            "neel2014/test.tsv",
            f"{_NEEL}TestSet.csv",
            "f47ef539525579ded940ad37fb2cc83f2b98f238712ade465158427f8908aed1",
        ),
    ],
    Task.KBQA: [
        Source(
            "webqsp/WebQSP.zip",
            "truongvhphan/query2rule/cd63cdb2ce9cda053b5e0f7fc84f6d3edbd897f1/data/WebQSP.zip",
            "ee70ff1a90eb0be819e058f9f60107a2c8ccc0a14e0e307f394a5b332eea7d64",
        ),
        Source(
            "webqsp/links/train.tsv",
            f"{_SMART}.train.e2e.top10.filter.tsv",
            "72d0b6d8e1cb0d803be0d698e12f96a53dec1939cba3b7eca08d03b304ec81ea",
        ),
        Source(
            "webqsp/links/test.tsv",
            f"{_SMART}.test.e2e.top10.filter.tsv",
            "4ad400e033b9ed2fcc2e5da7a489f54abc415c3673b77854e700a0936d8c1d0e",
        ),
    ],
}


def sources(task: Task) -> list[Source]:
    return _FILES[task] + (graph_sources() if task is Task.KBQA else [])


def graph_sources() -> list[Source]:
    """WebQSP's 9,400 graph files. Short hashes name a bad file; GRAPHS_SHA256 vouches for all."""
    lines = Path(__file__).with_name("graph_hashes.txt").read_text().splitlines()
    return [
        Source(f"webqsp/{kind}/{number}.csv", f"{_GRAPHS}/{kind}/{number}.csv", digits)
        for number, line in enumerate(lines)
        for kind, digits in zip(("nodes", "edges"), line.split(), strict=True)
    ]
