"""spaCy's binary format."""

import zlib
from collections.abc import Iterator

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import InputError, MmrnError
from ..files import AnyPath, open_binary
from .records import SUPERVISION_KEY, GoldSpan, Record, Supervision

MAX_DOCBIN_BYTES = 2**31

_CHUNK_BYTES = 2**16


def read_docbin(path: AnyPath) -> Iterator[Record]:
    try:
        docs = DocBin().from_bytes(_read_within_limit(path)).get_docs(Vocab())
        for number, doc in enumerate(docs, 1):
            text, labels = doc.text, doc_supervision(doc)
            words = [token.text for token in doc]
            spaces = [bool(token.whitespace_) for token in doc]
            fields: dict[str, object] = {} if labels.id is None else {"id": labels.id}
            fields = {**fields, "text": text, "tokens": words}
            place = f"{path}, document {number}"
            yield Record(text, labels, words, spaces, None, fields, doc.to_bytes(), place)
    except InputError:
        raise
    except MmrnError as error:
        raise InputError(str(error), path) from None
    except Exception:  # DocBin checks nothing, so damage can raise any error
        raise InputError("is damaged, or is not a DocBin saved by spaCy", path) from None


def _read_within_limit(path: AnyPath) -> bytes:
    """DocBin inflates its file whole, so first measure how large that would be."""
    inflater, chunks, size = zlib.decompressobj(), [], 0
    with open_binary(path) as stream:
        while not inflater.eof and (chunk := stream.read(_CHUNK_BYTES)):
            chunks.append(chunk)
            size += max(len(chunk), len(inflater.decompress(chunk)))
            if size > MAX_DOCBIN_BYTES:
                message = f"unpacks to over {MAX_DOCBIN_BYTES:,} bytes; split it into a folder"
                raise InputError(message, path)
    return b"".join(chunks)


def doc_supervision(doc: Doc) -> Supervision:
    """The labels stored on a reference Doc or, failing those, what its entities and cats say."""
    if SUPERVISION_KEY in doc.user_data:
        return Supervision.from_json(doc.user_data[SUPERVISION_KEY])
    known = doc.to_array("ENT_IOB") != 0
    classes = [name for name, value in doc.cats.items() if value == 1]
    label = classes[0] if len(classes) == 1 else None
    if not known.any():
        return Supervision(label=label)
    spans = (GoldSpan(e.start_char, e.end_char, e.label_, e.kb_id_ or None) for e in doc.ents)
    return Supervision(spans=tuple(spans), partial=not known.all(), label=label)
