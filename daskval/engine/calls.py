"""What surrounds each task's function on a worker of another process: a version check, tuned libraries, quiet."""

from __future__ import annotations

import logging
import os
import sys
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import lru_cache
from typing import Any

from dask.delayed import Delayed
from threadpoolctl import ThreadpoolController

from ..version import __version__
from .heap import reusing_freed_memory
from .scratch import ScratchLost, this_worker

_TOKEN = uuid.uuid4().hex
_expected_failures: deque[str] = deque(maxlen=1000)


def other_version(who: str, theirs: str | None, ours: str = __version__) -> ValueError:
    has = "cannot import daskval" if theirs is None else f"has daskval {theirs}"
    return ValueError(f"{who} {has}, but the client has {ours}. Install the same version on the whole cluster.")


class Call:
    """A function with its plain arguments bound, out of sight of Dask, which would search them for collections."""

    def __init__(self, key: str, function: Callable[..., Any], args: Sequence[Any]) -> None:
        self.key, self.function, self.version, self.process = key, function, __version__, (_TOKEN, os.getpid())
        self.holes = [at for at, arg in enumerate(args) if isinstance(arg, Delayed)]
        self.args = [None if isinstance(arg, Delayed) else arg for arg in args]

    def __call__(self, *computed: Any) -> Any:
        args = list(self.args)
        for at, value in zip(self.holes, computed, strict=True):
            args[at] = value
        try:
            if self.version != __version__:  # It joined after the run's own check.
                raise other_version("A worker", __version__, self.version)
            with nullcontext() if self.process == (_TOKEN, os.getpid()) else _tuning.applied():
                return self.function(*args)
        except (ValueError, ScratchLost):
            if this_worker() is not None:  # The client reports or mends these, so the worker need not log them.
                _expected_failures.append(self.key)
                logging.getLogger("distributed.worker").addFilter(_is_news)
            raise


def _is_news(record: logging.LogRecord) -> bool:
    key = record.args[0] if str(record.msg).startswith("Compute Failed") and isinstance(record.args, tuple) else None
    return str(key) not in list(_expected_failures)


@lru_cache(1)
def _libraries(n_modules: int) -> ThreadpoolController:
    """Finding them is slow, and only an import brings new ones."""
    return ThreadpoolController()


class _Tuning:
    """These settings are the whole process's, and the worker may be the user's, so the last task out lifts them."""

    def __init__(self) -> None:
        self._lock, self._running, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def applied(self) -> Iterator[None]:
        with self._lock:
            if not self._running:
                self._undo.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
                self._undo.enter_context(reusing_freed_memory())
            self._running += 1
        try:
            yield
        finally:
            with self._lock:
                self._running -= 1
                if not self._running:
                    self._undo.close()


_tuning = _Tuning()
