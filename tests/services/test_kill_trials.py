import sys
from pathlib import Path

import pytest
from faults.harness import started

pytestmark = pytest.mark.services  # It needs none, but is too slow for every run of the tests.


def test_killing_a_worker_or_the_client_changes_nothing():
    script = Path(__file__).parents[2] / "benchmarks" / "kill_trials.py"
    with started([sys.executable, script, "--trials", "3", "--rows", "110000"]) as process:
        out, err = process.communicate(timeout=600)
    assert "3 of 3 trials" in out, out + err
