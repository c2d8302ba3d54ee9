import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform

from daskval import points
from daskval.metrics import Metric


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("n", "d", "name", "keywords"),
    [
        (203, 3, "euclidean", {}),
        (129, 60, "euclidean", {}),
        (135, 8000, "cityblock", {}),
        (77, 4, "minkowski", {"p": 3}),
        (131, 4, "canberra", {}),
    ],
)
@pytest.mark.parametrize("shared_rows", [50, 4096])
def test_matrices_equal_scipys_and_do_not_depend_on_memory(n, d, name, keywords, dtype, shared_rows, monkeypatch):
    monkeypatch.setattr(points, "SHARED_MATRIX_ROWS", shared_rows)
    X = np.random.default_rng(n).normal(size=(n, d)).astype(dtype)
    expected, metric = pdist(X, name, **keywords), Metric.named(name, **keywords)
    tight, roomy = (points.Points(X, np.arange(n), np.ones(n), metric, True, roomy) for roomy in (False, True))
    assert_allclose(tight.condensed(), expected, 1e-5 if dtype == "f4" else 1e-13)
    assert_array_equal(tight.condensed(), roomy.condensed())
    for make in (points.Points.matrix, points.Points.float32_matrix):
        assert_array_equal(make(tight), make(roomy))
        rows = make(tight).swapaxes(1, 2).reshape(-1, n)
        assert_allclose(rows[:n], squareform(expected), 1e-5)
        assert not rows[n:].any()
