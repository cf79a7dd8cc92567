"""Hash tables that are plain arrays, so that they can be memory-mapped.

The hash is polynomial: that of two strings joined follows from their own (`join`), so every
n-gram of a text is hashed in constant time. Spaces are skipped: "New York" is "NewYork".
"""

import numpy as np

from ..jit import kernel

BASE = np.uint64(0x9E3779B97F4A7C15)
ZERO, ONE, HALF = np.uint64(0), np.uint64(1), np.uint64(32)
SPACE = 32
MAX_SLIPS = 25  # a word's own hash, and one for each character left out


@kernel
def hash_bytes(data: np.ndarray, start: int, end: int) -> tuple[np.uint64, np.uint64]:
    """The hash, and the factor by which these bytes shift a hash that they are joined to."""
    value, shift = ZERO, ONE
    for at in range(start, end):
        if data[at] != SPACE:
            value = (value + np.uint64(data[at])) * BASE
            shift *= BASE
    return value, shift


@kernel
def join(left: np.uint64, right: np.uint64, right_shift: np.uint64) -> np.uint64:
    return left * right_shift + right


@kernel
def hash_strings(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        hashes[row] = hash_bytes(data, offsets[row], offsets[row + 1])[0]
    return hashes


@kernel
def hash_slips(data: np.ndarray, start: int, end: int, out: np.ndarray) -> int:
    """Hash a word, then each way to drop a character. Words one slip apart share such a hash."""
    out[0] = hash_bytes(data, start, end)[0]
    count = 1
    if not 4 <= end - start < MAX_SLIPS:
        return count
    for at in range(start, end):
        if data[at] < 65:  # a digit or a space: another number is not a misspelling
            return 1
        if data[at] & 0xC0 != 0x80:
            after = at + 1
            while after < end and data[after] & 0xC0 == 0x80:
                after += 1
            right, shift = hash_bytes(data, after, end)
            out[count] = join(hash_bytes(data, start, at)[0], right, shift)
            count += 1
    return count


@kernel
def bucket(value: np.uint64, directory: np.ndarray) -> tuple[int, int]:
    """The rows of a table sorted by hash among which `value` would be."""
    slot = np.int64(((value >> HALF) * np.uint64(len(directory) - 1)) >> HALF)
    return directory[slot], directory[slot + 1]


def make_directory(hashes: np.ndarray) -> np.ndarray:
    slots = len(hashes) // 2 + 1
    counts = np.bincount(
        (((hashes >> HALF) * np.uint64(slots)) >> HALF).view(np.int64), None, slots
    )
    directory = np.zeros(slots + 1, np.int32)
    np.cumsum(counts, out=directory[1:])
    return directory
