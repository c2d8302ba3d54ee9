"""Lets a task reuse the memory that it frees.

Dask starts workers with MALLOC_TRIM_THRESHOLD_, under which glibc maps every array of 128 KiB or more afresh.
Faulting those pages in costs about a third of a pass.
"""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
DEFAULT_MMAP_THRESHOLD = 128 * 2**10
REUSED_BYTES = 8 * 2**20  # Larger arrays get huge pages from NumPy, and would fragment the heap.


@contextmanager
def reusing_freed_memory() -> Iterator[None]:
    """Afterwards, the memory is given back and the worker has its own settings again."""
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not trim.isdigit() or "MALLOC_MMAP_THRESHOLD_" in os.environ or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, REUSED_BYTES)
    libc.mallopt(M_TRIM_THRESHOLD, 4 * REUSED_BYTES)
    try:
        yield
    finally:
        libc.mallopt(M_MMAP_THRESHOLD, DEFAULT_MMAP_THRESHOLD)
        libc.mallopt(M_TRIM_THRESHOLD, int(trim))
        libc.malloc_trim(0)
