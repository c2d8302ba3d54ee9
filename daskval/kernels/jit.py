"""The one decorator that compiles a kernel: once for all processes, into a writable place, and not in silence."""

import getpass
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

NOTICE = "daskval is compiling its kernels for this machine. Later runs start at once."
_MARKER = "DASKVAL_COMPILING_MARKER"  # A file that the first of a command's processes to compile creates.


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
        compiled: Any = numba.njit(function, cache=True, **options)
    except RuntimeError:  # Neither the package nor the home folder is writable.
        if (folder := _private_cache()) is None:
            return numba.njit(function, **options)
        numba.config.CACHE_DIR = folder  # type: ignore[attr-defined]
        compiled = numba.njit(function, cache=True, **options)
    if compiled is not function:  # It is, under NUMBA_DISABLE_JIT.
        lock = os.path.join(compiled.stats.cache_path, f"{function.__module__}.{function.__name__}.lock")
        compiled.compile = partial(_taking_turns, compiled.compile, lock)
    return compiled


def _private_cache() -> str | None:
    with suppress(OSError):
        user = os.getuid() if os.name == "posix" else getpass.getuser()
        folder = Path(tempfile.gettempdir(), f"daskval-kernels-{user}")
        folder.mkdir(mode=0o700, exist_ok=True)
        # numba unpickles its cache, so a folder that someone else made must not be read.
        if os.name != "posix" or folder.lstat().st_uid == user:
            return str(folder)
    return None


@cache
def _file_lock(path: str) -> Any:
    from filelock import FileLock

    return FileLock(path, timeout=60)


def _taking_turns(load_or_compile: Callable[[Any], Any], lock: str, signature: Any) -> Any:
    """One process compiles a kernel, and the others then load it. Meanwhile they can compile other kernels."""
    with global_compiler_lock, ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # Without the lock, the work is merely done twice.
            stack.enter_context(_file_lock(lock).acquire(poll_interval=0.01))
        try:
            return load_or_compile(signature)
        except OSError:  # The disk is full. numba has the machine code by now, and only failed to store it.
            return load_or_compile(signature)


class _Notice(event.Listener):
    """numba sends this event only when its cache cannot help."""

    given = False

    def on_start(self, event: Any) -> None:
        if self.given or not event.data["dispatcher"].py_func.__module__.startswith("daskval."):
            return
        self.given = True
        with suppress(OSError, AttributeError):
            if _MARKER in os.environ:
                Path(os.environ[_MARKER]).touch(exist_ok=False)
            elif multiprocessing.parent_process() or not sys.stderr.isatty():
                return
            print(NOTICE, file=sys.stderr, flush=True)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Notice())


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """The first to compile, of this process and those that it starts, says so even if stderr is no terminal."""
    with tempfile.TemporaryDirectory(prefix="daskval-", ignore_cleanup_errors=True) as folder:
        os.environ[_MARKER] = os.path.join(folder, "compiling")
        try:
            yield
        finally:
            del os.environ[_MARKER]
