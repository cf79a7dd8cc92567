"""Reading a SPARQL endpoint: all that was asked for, each row once, or an error."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pyoxigraph as ox
import requests
import urllib3
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth
from tqdm import tqdm

from ...errors import MmrnError
from ..rdf import BLANK, XSD
from .graph import ANNOTATIONS, RdfOptions, Statement, Value

USER, PASSWORD, TOKEN = "MMRN_SPARQL_USER", "MMRN_SPARQL_PASSWORD", "MMRN_SPARQL_TOKEN"
PASSING_STATUSES = {206, 408, 429, 500, 502, 503, 504}
MAX_REPLY_BYTES = 1 << 29
MAX_WAIT = 60.0
NODES_PER_QUERY = 200
# Such a label is numbered afresh in each reply, so it can't join one page to another.
_PASSING_LABEL = re.compile(rf"{BLANK}[a-zA-Z]*[0-9]{{1,8}}")
# COALESCE would be shorter, but Virtuoso 7.2 then filters the wrong rows.
_ROW_KEY = 'MD5(CONCAT(IF(isBlank(?s), "", STR(?s)), STR(?p), IF(isBlank(?o), "", STR(?o))))'
# Virtuoso's results round a float or a double to six digits, but its STR doesn't.
_COLUMNS = '?s ?p ?o (IF(isNumeric(?o), STR(?o), "") AS ?digits)'
_TRIPLE_TERM = "triple"  # RDF 1.2's, which is counted like any row and then left out


@dataclass(frozen=True)
class EndpointOptions:
    """`timeout` is for one whole reply. Retries wait `pause` seconds, doubled each time."""

    graphs: Sequence[str] = ()
    page_size: int = 10_000
    timeout: float = 60.0
    retries: int = 3
    pause: float = 1.0


class _BadReply(Exception):
    """Asking again may do better."""

    def __init__(self, reason: str, wait: float = 0.0) -> None:
        super().__init__(reason)
        self.wait = wait


@dataclass(repr=False)
class _BearerAuth(AuthBase):
    """As a mere header, a token would be replaced by the login in ~/.netrc."""

    token: str

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request


class Endpoint:
    def __init__(self, url: str, options: EndpointOptions) -> None:
        parts = urlsplit(url)
        if "@" in parts.netloc:
            raise MmrnError(f"Leave credentials out of the address: set {USER} and {PASSWORD}.")
        if options.page_size < 1 or options.timeout <= 0 or options.retries < 0:
            raise MmrnError(
                "The page size and the time-out must be positive, and retries 0 or more."
            )
        self.url, self.options = url, options
        self.place = parts._replace(query="").geturl()  # a query string may hold a key
        self.session = requests.Session()
        self.session.headers["Accept"] = "application/sparql-results+json"
        if token := os.environ.get(TOKEN, "").strip():
            self.session.auth = _BearerAuth(token)
        elif USER in os.environ:
            # As bytes, since requests would encode strings as Latin-1.
            login = (os.fsencode(os.environ.get(name, "")) for name in (USER, PASSWORD))
            self.session.auth = HTTPBasicAuth(*login)

    def select(self, query: str) -> list[dict[str, Any]]:
        """One query's rows, by variable. The server may have capped their number."""
        for attempt in range(self.options.retries + 1):
            try:
                return self._ask(query)
            except _BadReply as error:
                reason = str(error)
                if attempt < self.options.retries:
                    time.sleep(min(max(error.wait, self.options.pause * 2**attempt), MAX_WAIT))
        tries = self.options.retries + 1
        raise MmrnError(
            f"{self.place}: gave up after {tries} tries, as {reason}. Nothing was saved."
        )

    def _ask(self, query: str) -> list[dict[str, Any]]:
        deadline = time.monotonic() + self.options.timeout
        form = {"query": query, "default-graph-uri": list(self.options.graphs)}
        try:
            with self.session.post(
                self.url, form, timeout=self.options.timeout, stream=True, allow_redirects=False
            ) as reply:
                body = bytearray()
                while chunk := reply.raw.read1(1 << 16, decode_content=True):
                    body += chunk
                    if time.monotonic() > deadline:
                        raise requests.Timeout
                    if len(body) > MAX_REPLY_BYTES:
                        raise MmrnError(f"{self.place}: a reply is over 512 MB; lower --page-size.")
        except requests.Timeout, urllib3.exceptions.ReadTimeoutError:
            raise _BadReply(f"no whole reply came in {self.options.timeout:g} s") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise _BadReply(
                f"the connection failed or was cut off ({type(error).__name__})"
            ) from None
        if reply.status_code == 401 and isinstance(self.session.auth, HTTPBasicAuth):
            self.session.auth = HTTPDigestAuth(os.environ[USER], os.environ.get(PASSWORD, ""))
            return self._ask(query)
        self._check(reply, body)
        try:
            rows = json.loads(body)["results"]["bindings"]
            return [{name: _term(cell) for name, cell in row.items()} for row in rows]
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            raise _BadReply("the reply was cut off, or is not SPARQL results in JSON") from None

    def _check(self, reply: requests.Response, body: bytearray) -> None:
        status, headers = reply.status_code, reply.headers
        if status == 206 or headers.get("X-SQL-State", "00000") != "00000":
            raise _BadReply("the server marked its reply as partial")
        if status == 200:
            return
        said = " ".join(body[:200].decode(errors="replace").split())
        if status in PASSING_STATUSES:
            wait = headers.get("Retry-After", "")
            raise _BadReply(
                f"the server answered {status} ({said})", float(wait) if wait.isdecimal() else 0
            )
        if status in (401, 403):
            said = f"set {USER} and {PASSWORD}, or {TOKEN}"
        elif reply.is_redirect:
            moved = headers["Location"].partition("?")[0]
            said = f"it has moved to {moved}; give that address if you trust it"
        raise MmrnError(f"{self.place}: the server answered {status}: {said}")

    def statements(self, pattern: str) -> Iterable[Statement]:
        """Every distinct ?s ?p ?o of a pattern, checked against the server's own count."""
        distinct = f"SELECT DISTINCT ?s ?p ?o WHERE {{ {pattern} }}"
        try:
            total = int(
                self.select(f"SELECT (COUNT(*) AS ?n) WHERE {{ {{ {distinct} }} }}")[0]["n"].text
            )
            for pages in (self._by_offset(pattern), self._by_key(pattern)):
                found = self._gather(pages, total)
                if len(found) == total:
                    return found
        except MmrnError:
            raise
        except LookupError, ValueError, AttributeError:
            raise MmrnError(
                f"{self.place}: a reply doesn't answer the query that was sent."
            ) from None
        raise MmrnError(
            f"{self.place}: the server counts {total:,} triples but gave {len(found):,}. "
            "Is the data changing? Nothing was saved."
        )

    def _gather(self, pages: Iterator[list[dict[str, Any]]], total: int) -> dict[Statement, None]:
        found: dict[Statement, None] = {}
        with tqdm(total=total, unit=" triples", leave=False, delay=2, disable=None) as bar:
            while len(found) < total:
                before = len(found)
                found.update(dict.fromkeys(map(_statement, next(pages))))
                if len(found) == before:
                    break
                if before == 0 and len(found) == total:
                    return found
                bar.update(len(found) - before)
        self.require_lasting_labels(found)
        return found

    def require_lasting_labels(self, statements: Iterable[Statement]) -> None:
        terms = (term for statement in statements for term in statement if isinstance(term, str))
        if any(map(_PASSING_LABEL.fullmatch, terms)):
            raise MmrnError(
                f"{self.place}: this server renames its blank nodes in each reply, so pages can't "
                "be joined. Raise --page-size to take all in one, or build from an RDF dump."
            )

    def _by_offset(self, pattern: str) -> Iterator[list[dict[str, Any]]]:
        """Unsorted pages: quick, and free of limits on sorting, but only if the order holds."""
        offset, query = 0, f"SELECT DISTINCT {_COLUMNS} WHERE {{ {pattern} }}"
        while True:
            yield (page := self.select(f"{query} LIMIT {self.options.page_size} OFFSET {offset}"))
            offset += len(page)

    def _by_key(self, pattern: str) -> Iterator[list[dict[str, Any]]]:
        """Sorted pages, each from the last row's key on, so that no offset is needed."""
        last = ""
        while True:
            page = self.select(
                f"SELECT DISTINCT {_COLUMNS} ?key WHERE {{ {pattern} BIND({_ROW_KEY} AS ?key) "
                f"FILTER(?key >= {ox.Literal(last)}) }} "
                f"ORDER BY ?key LIMIT {self.options.page_size}"
            )
            yield page
            last = page[-1]["key"].text


def _statement(row: dict[str, Any]) -> Statement:
    target = row["o"]
    if "digits" in row and row["digits"].text:
        if target.tag == f"{XSD}double":
            target = target._replace(text=row["digits"].text)
        elif target.tag == f"{XSD}float" and np.isfinite(number := np.float32(row["digits"].text)):
            target = target._replace(text=str(number))
    return row["s"], row["p"], target


def _term(cell: dict[str, str]) -> str | Value:
    if cell["type"] in ("uri", "bnode"):
        return BLANK * (cell["type"] == "bnode") + cell["value"]
    if cell["type"] == _TRIPLE_TERM:
        return Value(str(cell["value"]), _TRIPLE_TERM)
    language = cell.get("xml:lang")
    return Value(
        str(cell["value"]), f"@{language}" if language else cell.get("datatype", f"{XSD}string")
    )


def _values(variable: str, iris: Iterable[str]) -> str:
    return f"VALUES {variable} {{ {' '.join(str(ox.NamedNode(iri)) for iri in iris)} }}"


def _is_iri(term: object) -> bool:
    try:
        return isinstance(term, str) and bool(ox.NamedNode(term))
    except ValueError:
        return False


def read_endpoint(url: str, options: EndpointOptions, rdf: RdfOptions) -> Iterator[Statement]:
    """Everything; or the chosen relations, with the names and types of what they join."""

    def scoped(term: Any) -> Any:
        """A blank node's label means nothing outside its server."""
        return f"{term} {url}" if isinstance(term, str) and term.startswith(BLANK) else term

    for subject, predicate, target in _fetch(url, options, rdf):
        if not (isinstance(target, Value) and target.tag == _TRIPLE_TERM):
            yield scoped(subject), predicate, scoped(target)


def _fetch(url: str, options: EndpointOptions, rdf: RdfOptions) -> Iterator[Statement]:
    for iri in (*rdf.relations, rdf.type_relation):
        if not _is_iri(iri):
            raise MmrnError(f"A relation is given by its whole IRI, not as {iri!r}.")
    endpoint = Endpoint(url, options)
    with endpoint.session:
        chosen = _values("?p", rdf.relations) if rdf.relations else ""
        statements = list(endpoint.statements(f"{chosen} ?s ?p ?o ."))
        yield from statements
        if not chosen:
            return
        asked: set[object] = set()
        for predicates in ([*sorted(ANNOTATIONS), rdf.type_relation], sorted(ANNOTATIONS)):
            terms = dict.fromkeys(term for statement in statements for term in statement)
            iris: list[Any] = [term for term in terms if term not in asked and _is_iri(term)]
            asked.update(iris)
            statements = []
            for start in range(0, len(iris), NODES_PER_QUERY):
                subjects = _values("?s", iris[start : start + NODES_PER_QUERY])
                statements += endpoint.statements(
                    f"{subjects} {_values('?p', predicates)} ?s ?p ?o ."
                )
            yield from (s for s in statements if isinstance(s[2], Value) or s[1] not in ANNOTATIONS)
