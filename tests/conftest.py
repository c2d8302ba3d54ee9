from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def example_data():
    return Path(__file__).parent.parent / "examples" / "data"
