"""A command as a process: signals, quiet libraries, short errors and the exit status."""

from __future__ import annotations

import atexit
import gc
import io
import logging
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

GRACE_SECONDS = 20
_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def run(command: str, arguments: dict[str, Any]) -> int:
    verbose = arguments.get("verbose", False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A column's name may not exist in the terminal's encoding.
    try:
        with _stoppable(), _quiet(not verbose):
            getattr(_load_actions(), command)(arguments)
            sys.stdout.flush()
    except BrokenPipeError:  # As in `daskval compare ... | head`. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        _explain(error, verbose)
        return 2 if isinstance(error, ValueError) else 1
    return 0


@cache
def _load_actions() -> ModuleType:
    """Imports make only lasting objects, and the garbage collector's walks over them are a good part of a small run."""
    atexit.register(gc.freeze)
    gc.disable()
    try:
        return import_module(".actions", __package__)
    finally:
        gc.freeze()
        gc.enable()


def _explain(error: Exception, verbose: bool) -> None:
    from ..data import redact

    if verbose:
        message = "".join(traceback.format_exception(error)).rstrip()
    elif isinstance(error, ValueError) or type(error) is RuntimeError:
        message = str(error)
    else:
        message = f"{type(error).__name__}: {error} (--verbose shows where)"
    # Messages quote the user's data, which must not reach the terminal as control codes.
    printable = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in redact(message))
    print(f"daskval: error: {printable}", file=sys.stderr)


@contextmanager
def _stoppable() -> Iterator[None]:
    """A signal unwinds the command, then ends the process without waiting for kernels that are still running."""
    received: list[int] = []

    def leave() -> None:
        try:
            os.write(2, b"daskval: stopped.\n")
        finally:
            os._exit(128 + received[0])

    def stop(number: int, frame: Any) -> None:
        received.append(number)
        if len(received) == 1:
            deadline = threading.Timer(GRACE_SECONDS, leave)
            deadline.daemon = True
            deadline.start()
            raise KeyboardInterrupt
        if received.count(signal.SIGINT) > 2:  # Wrappers often pass a signal on, so that it arrives twice.
            leave()

    heeded = [number for number in _STOPPING if signal.getsignal(number) != signal.SIG_IGN]  # As under nohup.
    on_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, stop) for number in heeded if on_main_thread}
    try:
        yield
    finally:
        if received:
            leave()
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _quiet(wanted: bool) -> Iterator[None]:
    with warnings.catch_warnings():
        if wanted:
            warnings.simplefilter("ignore")
            logging.disable(logging.CRITICAL)
        try:
            yield
        finally:
            logging.disable(logging.NOTSET)
