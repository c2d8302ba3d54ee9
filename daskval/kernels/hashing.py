"""Hashes of row numbers and row contents, so that samples and keys do not depend on chunks or workers."""

import hashlib

import numpy as np

from .jit import inlined, kernel


def stream(seed: int, *purpose: object) -> int:
    """An independent 63-bit seed for each purpose."""
    return int.from_bytes(hashlib.sha256(repr((int(seed), *map(str, purpose))).encode()).digest()[:8], "little") >> 1


@inlined
def _mix(z: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def _of_row(seed: int, row: int) -> np.uint64:
    return _mix(np.uint64(seed) + np.uint64(row + 1) * np.uint64(0x9E3779B97F4A7C15))


def uniform(seed: int, rows: np.ndarray) -> np.ndarray:
    """A number in (0, 1) for each int64 row number: always the same one for that seed and row."""
    out = np.empty(len(rows))
    _fill_uniform(seed, rows, out)
    return out


@kernel
def _fill_uniform(seed: int, rows: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(rows)):
        out[i] = (np.int64(_of_row(seed, rows[i]) >> np.uint64(12)) + 0.5) * 2.0**-52


def content_hash(values: np.ndarray, first_row: int) -> int:
    """A 64-bit hash of C-ordered float rows. Hashes of row ranges add up, modulo 2**64, to that of the whole."""
    words = values.view(np.uint32).reshape(-1)
    words.flags.writeable = False  # One compiled form serves writable and read-only input.
    return int(_sum_of_word_hashes(words, first_row * values.shape[1] * values.itemsize // 4))


@kernel
def _sum_of_word_hashes(words: np.ndarray, first_word: int) -> np.uint64:
    total = np.uint64(0)
    for i in range(len(words)):
        total += _mix(np.uint64(first_word + i + 1) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(words[i]))
    return total
