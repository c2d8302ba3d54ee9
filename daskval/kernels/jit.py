"""The one decorator that compiles a kernel, and a writable place for the compiled code."""

import getpass
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, without the GIL, and keep the machine code on disk."""
    return _compile(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a helper into its callers, where constant arguments remove its branches."""
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, error_model="numpy", **options)


def reduction(function: Callable[..., Any]) -> Any:
    """A kernel whose sums may be reordered, so that they vectorise. The order is still the same on every run."""
    return _compile(function, fastmath={"reassoc", "nsz", "contract"})


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # Neither the package nor the home folder is writable.
        folder = (
            Path(tempfile.gettempdir()) / f"daskval-kernels-{os.getuid() if os.name == 'posix' else getpass.getuser()}"
        )
        folder.mkdir(mode=0o700, exist_ok=True)
        # numba unpickles its cache, so a folder that someone else made must not be read.
        if os.name == "posix" and folder.lstat().st_uid != os.getuid():
            return numba.njit(function, **options)
        numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
        return numba.njit(function, cache=True, **options)
