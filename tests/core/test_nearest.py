"""The searches that skip work give what measuring everything gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from daskval.kernels.balls import worth_sorting
from daskval.kernels.moments import Moments
from daskval.metrics import Metric


def awkward(kind, rng, n=3000):
    blobs = rng.normal(size=(n, 5)) + rng.uniform(-20, 20, (7, 5))[rng.integers(7, size=n)]
    return {
        "blobs": blobs,
        "ties": rng.integers(6, size=(n, 3)).astype(float),
        "one point": np.ones((n, 2)),
        "a line": np.arange(n, dtype=float)[:, None],
        "heavy tails": rng.standard_cauchy((n, 2)),
        "far off": blobs + 1e6,
        "tiny": blobs * 1e-22,
    }[kind]


@pytest.mark.parametrize("kind", ["blobs", "ties", "one point", "a line", "heavy tails", "far off", "tiny"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_skipping_references_changes_no_answer_not_even_a_tie(kind, dtype):
    rng = np.random.default_rng(0)
    X = awkward(kind, rng).astype(dtype)
    sets = [X[rng.integers(len(X), size=size)] for size in (300, 1, 7, 90)]
    for metric in (Metric("sqeuclidean"), Metric("manhattan"), Metric("chebyshev"), Metric("minkowski", 3)):
        assert worth_sorting(metric.form, metric.parameter, len(X), sum(map(len, sets)))
        for refs, index, distance in zip(sets, *metric.nearest(X, sets), strict=True):
            everything = metric.between(X, refs)
            assert_array_equal(index, everything.argmin(axis=0))
            assert_array_equal(distance, everything.min(axis=0))


@pytest.mark.parametrize(("name", "keywords"), [("euclidean", {}), ("cosine", {}), ("minkowski", {"p": 0.5})])
def test_nearest_equals_scipys(name, keywords):
    X, metric = awkward("blobs", np.random.default_rng(1)), Metric.named(name, **keywords)
    (index,), (distance,) = metric.nearest(metric.embed(X), [metric.embed(X[:500])])
    expected = cdist(X, X[:500], name, **keywords)
    assert_array_equal(index, expected.argmin(axis=1))
    assert_allclose(distance, expected.min(axis=1), atol=1e-12)


def test_moments_of_many_labellings_equal_numpys():
    rng, ks = np.random.default_rng(2), [2, 3, 5, 400, 1, 7, 7]
    X, labellings = rng.normal(1e6, 1, (9000, 3)), np.array([rng.integers(k, size=9000) for k in ks], np.int32)
    for labels, k, moments in zip(labellings, ks, Moments.of_each(X, labellings, ks), strict=True):
        assert_array_equal(moments.counts, np.bincount(labels))
        assert_allclose(moments.means, [X[labels == c].mean(axis=0) for c in range(k)], rtol=1e-13)
        assert_allclose(moments.scatter, [X[labels == c].var(axis=0) * (labels == c).sum() for c in range(k)], 1e-8)
