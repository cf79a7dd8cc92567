"""Compact string tables, and the folding under which names match."""

import unicodedata
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

_UNDECOMPOSED = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "æ": "ae", "œ": "oe", "ı": "i", "þ": "th"}


class Strings:
    """A read-only sequence of strings: UTF-8 `data`, cut at `offsets`."""

    def __init__(self, array: pa.Array) -> None:
        self.array = array
        _, offsets, data = array.buffers()
        self.offsets = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
        self.data = np.frombuffer(data or b"", np.uint8)
        self.offsets.flags.writeable = self.data.flags.writeable = False
        self._cuts, self._bytes = self.offsets.data, self.data.data

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, row: int) -> str:
        if row < 0:
            raise IndexError(row)
        return str(self._bytes[self._cuts[row] : self._cuts[row + 1]], "utf-8")

    def take(self, rows: np.ndarray) -> list[str]:
        data, starts, ends = self._bytes, self.offsets[rows], self.offsets[rows + 1]
        cuts = zip(starts.tolist(), ends.tolist(), strict=True)
        return [str(data[start:end], "utf-8") for start, end in cuts]

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), 1 << 16):
            yield from self.array[start : start + (1 << 16)].to_pylist()


class _Folding(dict[int, str]):
    """A table for `str.translate`, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        decomposed = unicodedata.normalize("NFKD", chr(code)).casefold()
        self[code] = folded = "".join(map(self._fold, decomposed))
        return folded

    @staticmethod
    def _fold(character: str) -> str:
        if "\u0300" <= character <= "\u036f":  # accents; other scripts' marks are part of a word
            return ""
        if unicodedata.category(character)[0] in "LNM":
            return _UNDECOMPOSED.get(character, character)
        return " "


_FOLDING = _Folding()


def fold(text: str) -> str:
    """The words of a text, in lower case, without accents or punctuation."""
    return " ".join(text.translate(_FOLDING).split())
