import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import daskval

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


@pytest.fixture(scope="session")
def flowers(example_data):
    return pd.read_csv(example_data / "iris.csv")


@pytest.fixture(scope="session")
def iris(flowers):
    return daskval.compare(flowers)


@pytest.fixture(scope="session")
def fifty():
    rows = make_blobs(600, 6, centers=50, cluster_std=0.3, random_state=0)[0]
    return daskval.compare(rows, range(2, 101), ["ward", "average"])


@pytest.fixture(scope="session")
def uneven():
    """Too many rows to keep them all: groups of 90%, 9.9% and 0.1%, and the truth."""
    truth = np.repeat([0, 1, 2], [108_000, 11_880, 120])
    rows = np.array([[0, 0, 0], [12, 0, 0], [0, 40, 0]])[truth] + np.random.default_rng(0).normal(size=(len(truth), 3))
    frame = pd.DataFrame(rows, columns=["a", "b", "c"]).assign(kind=np.array(["x", "y", "y"])[truth])
    return daskval.compare(frame, [2, 3], ["kmeans", "single"], standardize=False), frame, truth


@pytest.fixture(scope="session")
def hostile(flowers):
    """Text that a page, a plot, a terminal or a spreadsheet would act on, in every place that users' text goes."""
    frame = flowers.set_axis(["<script>alert(1)</script>", "$x^$", "=1+1", "重さ\x1b[2J", "kind\x07"], axis=1)
    frame["kind\x07"] = np.repeat(["<img src=x onerror=alert(2)>", "$\\nope$", "\x9b31m"], 50)
    frame["id"] = [f"</td><script>alert({at})</script>" for at in range(150)]
    labellings = {
        "$a^$\x1b]0;x\x07": ["_hidden"] * 50 + ["$y^$"] * 45 + [-1] * 10 + ["<b>\x1b[1m"] * 45,
        "_</script>": ["=cmd"] * 50 + ["\u202eabc"] * 100,
        "<!--": [0] * 150,
    }
    return daskval.evaluate(frame, labellings)
