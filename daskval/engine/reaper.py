"""A process that cancels batch jobs and removes their folder when its parent ends, even by SIGKILL.

It is run by path, with the folder as its argument. Each line on stdin lists the cancel commands that are now due.
"""

import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress


def _cancel(command: list[str]) -> None:
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(command, capture_output=True, timeout=60)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # At its time limit, every process of a job gets one.
    commands = []
    for line in sys.stdin:
        with suppress(ValueError):  # The last line may be cut short.
            commands = json.loads(line)
    with ThreadPoolExecutor(8) as pool:
        pool.map(_cancel, commands)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
