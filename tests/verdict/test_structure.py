import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, load_wine, make_circles, make_moons

import daskval

BLOBS = {
    "uniform": lambda rng, shape: rng.random(shape),
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "correlated": lambda rng, shape: rng.normal(size=shape) + 3 * rng.normal(size=(shape[0], 1)),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "exponential": lambda rng, shape: rng.exponential(size=shape),
    "rating scale": lambda rng, shape: rng.integers(1, 6, shape),
}
WIDTHS = (1, 2, 5, 20, 100)


def has_structure(X, **options):
    return daskval.compare(X, [2, 3, 4, 5], "average", **options).has_structure


def planted(rng, sizes, width, gap=4):
    centres = rng.normal(size=(len(sizes), width))
    apart = cdist(centres, centres)
    return np.repeat(centres * gap / apart[apart > 0].min(), sizes, axis=0) + rng.normal(size=(sum(sizes), width))


@pytest.mark.parametrize("name", BLOBS)
def test_one_blob_has_none(name):
    rng = np.random.default_rng(0)
    shapes = [(n, width) for n in (60, 200, 500, 900) for width in WIDTHS]
    assert np.mean([has_structure(BLOBS[name](rng, shape), standardize=shape[0] > 200) for shape in shapes]) <= 0.05


def test_mixtures_four_deviations_apart_have_it():
    rng = np.random.default_rng(0)
    sizes = [[100, 100], [100, 400], [100] * 3, [100, 150, 200, 300, 100], [100] * 8] * 2
    assert np.mean([has_structure(planted(rng, each, width)) for each in sizes for width in WIDTHS]) >= 0.95


def spirals():
    angle = np.linspace(2, 9, 110)
    arms = np.concatenate([angle * np.exp(1j * (angle + turn * 2 * np.pi / 3)) for turn in range(3)])
    return np.column_stack([arms.real, arms.imag])


def one_telling_column():
    X = np.random.default_rng(0).normal(size=(300, 60))
    X[:150, 7] += 4.5
    return pd.DataFrame(X)


CLUSTERED = {
    "rings": lambda: make_circles(400, noise=0.05, factor=0.5, random_state=0)[0],
    "moons": lambda: make_moons(400, noise=0.08, random_state=0)[0],
    "spirals": spirals,
    "iris": lambda: load_iris().data,
    "wine": lambda: load_wine(as_frame=True).data,
    "four rows": lambda: np.array([[0.0], [1], [10], [11]]),
    "a wild row": lambda: np.vstack([planted(np.random.default_rng(0), [40] * 3, 2, 7), [[1e4, 1e4]]]),
    "one telling column": one_telling_column,
}


@pytest.mark.parametrize("name", CLUSTERED)
def test_other_shapes_have_it(name):
    assert has_structure(CLUSTERED[name]()) is True


@pytest.mark.parametrize("metric", ["precomputed", "gower", "cosine", "manhattan"])
def test_holds_under_other_metrics(metric):
    rng = np.random.default_rng(0)
    for X, expected in ((rng.normal(size=(400, 2)), False), (planted(rng, [150] * 3, 4, 5), True)):
        assert has_structure(cdist(X, X) if metric == "precomputed" else X, metric=metric) is expected


def test_holds_on_weighted_samples_of_large_data():
    rng, options = np.random.default_rng(0), {"exact": False, "precision": 0.02, "fit_rows": 500}
    assert has_structure(rng.lognormal(size=(60_000, 3)), **options) is False
    assert has_structure(planted(rng, [40_000, 20_000], 3), **options) is True
    assert has_structure(planted(rng, [60_000, 100], 3, 40), **options) is True


def test_the_summary_says_first_that_there_are_no_clusters():
    result = daskval.compare(np.random.default_rng(0).random((300, 3)))
    assert str(result).startswith("The data shows no clusters.")
    assert result.structure["valley_depth"] < result.structure["valley_depth_needed"]


def test_a_finding_cannot_order_the_ranking():
    with pytest.raises(ValueError, match="cannot order the ranking"):
        daskval.compare(load_iris().data, criterion="structure")
