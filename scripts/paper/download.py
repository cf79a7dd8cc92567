"""Downloading files and checking them."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter, Retry
from tqdm import tqdm

from spacy_mmrn.errors import InputError
from spacy_mmrn.files import atomic_output

from .sources import Source

_WORKERS = 8
_TIMEOUT_SECONDS = 60
_MAX_BYTES = 100_000_000
_RETRY = Retry(total=5, connect=2, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504))


def fetch(sources: Sequence[Source], assets: Path, host: str) -> dict[Source, str]:
    """Download what is missing from `assets` or corrupt there, and return each file's sha256."""
    with requests.Session() as session, ThreadPoolExecutor(_WORKERS) as pool:
        session.mount(host, HTTPAdapter(max_retries=_RETRY))
        hashes = pool.map(lambda source: _fetch_one(source, assets, host, session), sources)
        shown = tqdm(hashes, "Fetching", len(sources), unit=" files", delay=1, disable=None)
        return dict(zip(sources, shown, strict=True))


def verify_listing(hashes: dict[Source, str], expected: str, folder: Path) -> None:
    """Check many files, whose own hashes are listed in short, against one full hash."""
    lines = (f"{sha256}  {source.name.partition('/')[2]}\n" for source, sha256 in hashes.items())
    if hashlib.sha256("".join(lines).encode()).hexdigest() != expected:
        raise InputError("these files differ from the published ones; delete them", folder)


def _fetch_one(source: Source, assets: Path, host: str, session: requests.Session) -> str:
    path = assets / source.name
    if path.is_file():
        sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
        if sha256.startswith(source.sha256):
            return sha256
    url, digest = f"{host.rstrip('/')}/{source.address}", hashlib.sha256()
    try:
        with (
            session.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response,
            atomic_output(path) as output,
        ):
            response.raise_for_status()
            for chunk in response.iter_content(2**16):
                digest.update(chunk)
                output.write(chunk)
                if output.tell() > _MAX_BYTES:
                    raise InputError(f"{url} holds over {_MAX_BYTES:,} bytes", path)
            if not digest.hexdigest().startswith(source.sha256):
                problem = f"its sha256 is {digest.hexdigest()}, not {source.sha256}"
                raise InputError(f"the download from {url} is corrupt: {problem}", path)
    except requests.RequestException as error:
        raise InputError(f"is missing or corrupt, and {url} failed: {error}", path) from None
    return digest.hexdigest()
