"""gmm, spectral and som, and the neighbour search."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from naive import blobs, same_partition
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import daskval
from daskval.metrics import Metric
from daskval.neighbours import nearest_neighbours
from daskval.points import Points

NEW = ["gmm", "spectral", "som"]


def neighbours(values, count, metric="euclidean"):
    metric = Metric.named(metric)
    return nearest_neighbours(Points(metric.embed(values), np.arange(len(values)), np.ones(len(values)), metric), count)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine", "canberra", "precomputed"])
def test_neighbours_are_the_nearest_others(metric):
    X = blobs(333, 5)[0].round()  # With ties and repeats.
    distances = cdist(X, X, "euclidean" if metric == "precomputed" else metric)
    index, distance = neighbours(distances.copy() if metric == "precomputed" else X, 9, metric)
    np.fill_diagonal(distances, np.inf)
    assert_allclose(distance, np.sort(distances)[:, :9], atol=1e-12)
    assert_allclose(np.take_along_axis(distances, index, 1), distance, atol=1e-12)
    assert all(len(set(row)) == 9 for row in index)


@pytest.mark.parametrize("d", [2, 7])
def test_neighbours_of_many_points_exclude_the_point_among_its_copies(d):
    X = np.random.default_rng(0).random((10_000, d))
    X[:20] = X[0]
    index, distance = neighbours(X, 4)
    assert (index != np.arange(10_000)[:, None]).all()
    assert_allclose(distance[::97], np.sort(cdist(X[::97], X))[:, 1:5], atol=1e-12)


def test_all_is_the_eleven_and_more():
    names = set(daskval.compare(blobs(60)[0], 3, "all").ranking["algorithm"])
    assert names >= {*daskval.compare(blobs(60)[0], 3).ranking["algorithm"], *NEW}


def test_gmm_on_iris_is_mclusts(example_data):
    """mclust 6.0.0, model VVV."""
    result = daskval.compare(example_data / "iris.csv", [2, 3], "gmm", standardize=False, truth="class")
    assert 150 * result.details(k=2)["log_likelihood"] == pytest.approx(-214.3547, abs=0.01)
    assert 150 * result.details(k=3)["log_likelihood"] == pytest.approx(-180.1858, abs=0.05)
    assert result.ranking.set_index("k").loc[3, "adjusted_rand"] == pytest.approx(0.9038742317748)


def test_gmm_memberships_and_likelihood_are_those_of_its_gaussians():
    X = blobs(500, 5, spread=1.5)[0]
    result = daskval.compare(X, 3, "gmm")
    model = result.candidate().fitted
    parts = zip(model.router.shares, model.router.means, model.router.whiteners, strict=True)
    logs = np.array([np.log(p) + multivariate_normal(m, np.linalg.inv(w.T @ w)).logpdf(X) for p, m, w in parts])
    assert_allclose(result.memberships("gmm").to_numpy()[:, model.table], softmax(logs, axis=0).T, atol=1e-6)
    assert result.details()["log_likelihood"] == pytest.approx(np.log(np.exp(logs).sum(axis=0)).mean())
    assert result.details()["log_likelihood"] > GaussianMixture(3, random_state=0).fit(X).score(X) - 1e-3


def test_gmm_finds_long_parallel_groups_despite_a_constant_and_a_repeated_column():
    truth = np.arange(600) % 2
    X = np.random.default_rng(0).normal(size=(600, 2)) * [20, 0.5] + np.outer(truth, [0, 6])
    result = daskval.compare(np.column_stack([X, X[:, 0], np.ones(600)]), 2, ["gmm", "kmeans"])
    assert same_partition(result.labels("gmm"), truth)
    assert adjusted_rand_score(truth, result.labels("kmeans")) < 0.1


def test_gmm_refines_wide_data_on_all_rows(monkeypatch):
    monkeypatch.setattr("daskval.algorithms.gmm.MOST_SUMS", 0)
    X, truth = blobs(52_000, spread=30)
    assert same_partition(daskval.compare(X, 3, "gmm", metric="sqeuclidean").labels(), truth)


@pytest.mark.parametrize(
    "data", [make_moons(800, noise=0.07, random_state=0), make_circles(800, noise=0.06, factor=0.5, random_state=0)]
)
def test_spectral_follows_shapes(data):
    assert adjusted_rand_score(data[1], daskval.compare(data[0], 2, "spectral").labels()) > 0.98


def test_spectral_gives_the_same_labels_at_any_scale():
    X, truth = blobs(450, 50, spread=2)
    results = [daskval.compare(X * scale, [3, 5], "spectral") for scale in (1, 100, 1e-4)]
    assert same_partition(results[0].labels(k=3), truth)
    for result in results[1:]:
        assert_array_equal(result.labels(k=3), results[0].labels(k=3))
        assert_array_equal(result.labels(k=5), results[0].labels(k=5))


def test_spectral_joins_the_nearest_parts_of_a_broken_graph():
    group = np.arange(400) % 4
    X = np.random.default_rng(0).normal(size=(400, 2)) + np.array([0, 500, 30, 560])[group, None]
    result = daskval.compare(X, [2, 3, 4], "spectral")
    for k, clusters in {2: [0, 1, 0, 1], 3: [0, 1, 0, 2], 4: [0, 1, 2, 3]}.items():
        assert same_partition(result.labels(k=k), np.array(clusters)[group])


def test_som_keeps_a_small_distant_group_and_nests_its_cuts():
    X, truth = blobs(3000)
    X[:12] += 300
    truth[:12] = 3
    result = daskval.compare(X, [4, 6], "som")
    assert same_partition(result.labels(k=4), truth)
    assert (pd.crosstab(result.labels(k=6), result.labels(k=4)).gt(0).sum(axis=1) == 1).all()
    units = result.details()["units"].reshape(-1, 4)
    assert result.details()["quantisation_error"] == pytest.approx(cdist(X, units).min(axis=1).mean())


def test_large_data_gives_the_same_answer_in_any_chunks():
    X, truth = blobs(60_000, centres=4, spread=12)
    options = {"k": [3, 4], "algorithms": NEW, "metric": "sqeuclidean", "truth": truth}
    ranking = daskval.compare(X, **options).ranking
    pd.testing.assert_frame_equal(daskval.compare(da.from_array(X, (7001, 3)), **options).ranking, ranking)
    at_four = ranking[ranking["k"] == 4].set_index("algorithm")
    assert at_four["adjusted_rand"].min() > 0.95
    assert at_four["rows_fitted"].to_dict() == {"gmm": 60_000, "spectral": 2048, "som": 2048}
