"""What documents that only list their entities reveal together: new aliases, and their coverage.

"German" keeps appearing where Germany is listed and isn't named, so it is an alias.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from rapidfuzz import fuzz
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus import supervision
from ..corpus.names import marked_share
from ..pipe import batches
from .alignment import listed_nodes, plain_mentions
from .candidates import CandidateFinder

SURVEYED_WORDS = 1_000_000
MIN_DOCUMENTS = 2
LIKE = 0.7  # of a phrase's spelling to a name's
MIN_PRECISION = 0.5  # the share of a phrase's documents that list the entity, if all were listed


class Survey(NamedTuple):
    aliases: list[tuple[str, int]]  # a phrase and its node
    listed_share: float | None  # of the entities of partial documents, if that can be told


class _Document(NamedTuple):
    listed: set[int]
    unnamed: set[int]
    phrases: set[str]  # that no listed entity accounts for
    names: set[tuple[str, int]]  # the plain mentions, folded
    is_partial: bool


def survey(examples: Iterable[Example], finder: CandidateFinder) -> Survey:
    documents = list(_read(examples, finder))
    partial = [document for document in documents if document.is_partial]
    marked = Counter(name for document in partial for name, _ in document.names)
    unmarked = Counter(phrase for document in partial for phrase in document.phrases)
    share = marked_share(marked, marked + unmarked)
    precision = MIN_PRECISION * ((share or 1.0) if 2 * len(partial) > len(documents) else 1.0)
    return Survey(_discover(documents, finder, precision), share)


def _read(examples: Iterable[Example], finder: CandidateFinder) -> Iterator[_Document]:
    words = 0
    for batch in batches((eg for eg in examples if supervision(eg).entities is not None), 1000):
        docs, labels = [example.predicted for example in batch], list(map(supervision, batch))
        nodes = [listed_nodes(finder.kb, own) for own in labels]
        mentions = defaultdict(list)
        for number, *mention in plain_mentions(finder(docs), nodes):
            mentions[number].append(mention)
        for number, doc in enumerate(docs):
            taken = {token for start, end, _ in mentions[number] for token in range(start, end)}
            names = {(doc[start:end].text.lower(), node) for start, end, node in mentions[number]}
            unnamed = nodes[number] - {node for _, node in names}
            yield _Document(
                nodes[number], unnamed, _phrases(doc, taken), names, labels[number].partial
            )
        if (words := words + sum(map(len, docs))) > SURVEYED_WORDS:
            break


def _phrases(doc: Doc, taken: set[int]) -> set[str]:
    """Runs of capitalised words or, in a text that has no capitals, single words."""
    words = [token for token in doc if token.i not in taken and not token.is_stop]
    capitalised = {token.i for token in words if token.text[0].isupper()}
    if not capitalised:
        return {token.lower_ for token in words if token.is_alpha}
    runs = (list(run) for is_in, run in groupby(range(len(doc)), capitalised.__contains__) if is_in)
    return {doc[run[0] : run[-1] + 1].text.lower() for run in runs}


def _discover(
    documents: list[_Document], finder: CandidateFinder, least_precision: float
) -> list[tuple[str, int]]:
    """In each document, pair unnamed entities with spare phrases, the likeliest pair first."""
    uses = Counter(phrase for document in documents for phrase in document.phrases)
    needs = Counter(node for document in documents for node in document.unnamed)
    wanted = {node for node, count in needs.items() if count >= MIN_DOCUMENTS}
    for document in documents:
        document.phrases.difference_update([p for p in document.phrases if uses[p] < MIN_DOCUMENTS])
    together = Counter(
        (phrase, node) for d in documents for node in d.listed & wanted for phrase in d.phrases
    )

    def strength(phrase: str, node: int) -> float:
        likeness = fuzz.partial_ratio(phrase, finder.kb.names[node].lower()) / 100
        if likeness < LIKE and finder.kb.named(phrase):  # Moscow is no name for Russia
            return 0.0
        precision = together[phrase, node] / (uses[phrase] + 1)
        return precision * together[phrase, node] ** 0.5 * (0.1 + likeness**2)

    strengths = {
        pair: value
        for pair, count in together.items()
        if count >= max(MIN_DOCUMENTS, least_precision * (uses[pair[0]] + 1))
        and (value := strength(*pair))
    }
    paired: Counter[tuple[str, int]] = Counter()
    for document in documents:
        pairs = [(p, node) for node in document.unnamed for p in document.phrases]
        used: set[object] = set()
        for pair in sorted(strengths.keys() & pairs, key=lambda pair: (-strengths[pair], pair)):
            if used.isdisjoint(pair):
                used.update(pair)
                paired[pair] += 1
    return sorted(pair for pair, count in paired.items() if count >= MIN_DOCUMENTS)
