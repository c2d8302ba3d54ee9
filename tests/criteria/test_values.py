"""Each criterion's value against scikit-learn, R or its definition."""

from fractions import Fraction
from math import comb

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from naive import blobs
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn import metrics

import daskval

COSTLY = ["dunn", "gap", "eigengap", "adjusted_mutual_information"]


@pytest.fixture(scope="module")
def iris(example_data):
    table = pd.read_csv(example_data / "iris.csv")
    return table.iloc[:, :4].to_numpy(), table["class"].to_numpy()


def dunn(X, labels, metric="euclidean"):
    distances, together = cdist(X, X, metric), labels[:, None] == labels
    return distances[~together].min() / distances[together].max()


def test_species_of_iris_score_as_in_r(iris):
    """fpc 2.2.10's cluster.stats, and mclust 6.0.0's mstep, cdens and bic for the model VVI."""
    row = daskval.evaluate(*iris, extra_criteria="dunn").best
    in_r = {
        "dunn": 0.05848053214719,
        "calinski_harabasz": 487.3308763748999,
        "distortion": 89.2974,
        "macro_silhouette": 0.5034774406933,
        "bic": 782.3766800255,
        "aic": 2 * 326.0500811895 + 2 * 26,
    }
    assert row[list(in_r)].to_dict() == pytest.approx(in_r, rel=1e-10)
    assert daskval.evaluate(*iris, metric="manhattan", criterion="dunn").best["dunn"] == pytest.approx(0.04411764705882)


def test_gap_is_that_of_r_within_its_sampling_error(iris):
    """cluster 2.1.4's clusGap with Ward's linkage, d.power = 2 and B = 1000."""
    gaps = np.array([0.6600008, 0.9447770, 1.0408370, 1.1045929, 1.1295606])
    errors = np.array([0.0909086, 0.0614099, 0.0532295, 0.0484516, 0.0475350])
    runs = [daskval.compare(iris[0], range(2, 7), "ward", criterion="gap", random_state=seed) for seed in range(5)]
    mean = pd.concat([run.ranking for run in runs]).groupby("k")[["gap", "gap_se"]].mean()
    assert (abs(mean["gap"] - gaps) < 3.5 * errors / np.sqrt(5 * 20)).all()
    assert_allclose(mean["gap_se"], errors, rtol=0.25)
    assert np.mean([run.findings["gap_of_one_cluster"] for run in runs]) == pytest.approx(0.07648, abs=0.022)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("all_noisy", [False, True])
def test_values_equal_scikit_learns_with_noise_as_a_cluster(seed, all_noisy):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(30, 700), rng.integers(1, 9)
    X, truth = rng.normal(size=(n, d)) * rng.uniform(0.1, 10, d) + 1000 * seed, rng.integers(4, size=n)
    labellings = {"noisy": rng.integers(-1, 3, n), "bands": np.digitize(X[:, 0], np.quantile(X[:, 0], [0.2, 0.7])) - 1}
    if not all_noisy:
        labellings |= {"many": rng.integers(12, size=n), "singleton": np.append(9, truth[1:])}
    result = daskval.evaluate(X, labellings, truth=truth, extra_criteria=["dunn", "adjusted_mutual_information"])
    X = X - X.mean(axis=0)
    for name, labels in labellings.items():
        groups = [X[labels == label] for label in np.unique(labels)]
        twostep = sum(len(group) * np.log1p(group.var(axis=0) / X.var(axis=0)).sum() for group in groups)
        expected = {
            "calinski_harabasz": metrics.calinski_harabasz_score(X, labels),
            "davies_bouldin": metrics.davies_bouldin_score(X, labels),
            "adjusted_rand": metrics.adjusted_rand_score(truth, labels),
            "mutual_information": metrics.mutual_info_score(truth, labels),
            "normalized_mutual_information": metrics.normalized_mutual_info_score(truth, labels),
            "adjusted_mutual_information": metrics.adjusted_mutual_info_score(truth, labels),
            "dunn": dunn(X, labels),
            "distortion": sum(len(group) * group.var(axis=0).sum() for group in groups),
            "twostep_aic": twostep + 2 * (2 * d * len(groups)),
            "twostep_bic": twostep + np.log(n) * (2 * d * len(groups)),
        }
        row = result.ranking.set_index("algorithm").loc[name]
        assert row[list(expected)].to_dict() == pytest.approx(expected, rel=1e-6, abs=1e-10)


@pytest.mark.parametrize("metric", ["cosine", "chebyshev", "canberra", "precomputed"])
def test_dunn_follows_the_metric(metric):
    X, name = blobs(1300, spread=2)[0], "euclidean" if metric == "precomputed" else metric
    data = cdist(X, X) if metric == "precomputed" else X
    result = daskval.compare(data, [2, 5], ["average", "pam"], metric=metric, criterion="dunn")
    for row in result.ranking.itertuples():
        assert row.dunn == pytest.approx(dunn(X, result.labels(row.algorithm, row.k), name))


def test_dunn_is_exact_beyond_the_fitting_sample():
    x = np.random.default_rng(0).random(60_000)
    low, high = x[x < 0.4], x[x >= 0.4]
    result = daskval.evaluate(x[:, None], x < 0.4, criterion="dunn")
    assert result.best["dunn"] == pytest.approx((high.min() - low.max()) / np.ptp(high), rel=1e-9)
    assert not any("dunn" in note for note in result.notes)


def test_large_data_says_what_is_estimated():
    X, labels = blobs(110_000, spread=2)
    exact = metrics.davies_bouldin_score(X, labels)
    result = daskval.evaluate(X, labels, extra_criteria="dunn")
    assert result.best["davies_bouldin"] == pytest.approx(exact, rel=0.01)
    assert all(any(note.startswith(name) for note in result.notes) for name in ("davies_bouldin", "dunn"))
    result = daskval.evaluate(X, labels, extra_criteria="davies_bouldin")
    assert result.best["davies_bouldin"] == pytest.approx(exact, rel=1e-9)
    assert not any("davies_bouldin" in note for note in result.notes)


def test_chance_fit_is_distortion_over_that_of_fixed_random_centroids():
    X, labels = blobs(40, centres=2, spread=1)
    squared = cdist(X, X, "sqeuclidean")
    by_chance = np.mean([np.minimum(squared[i], squared[j]).sum() for i in range(40) for j in range(i)])
    row = daskval.evaluate(X, labels, criterion="chance_fit").best
    assert row["chance_fit"] == pytest.approx(row["distortion"] / by_chance, rel=0.05)


def test_eigenvalues_are_those_of_the_dense_laplacian():
    from scipy.sparse.csgraph import laplacian

    for d in (2, 8):  # One for each sparse solver.
        X, labels = blobs(700, d, spread=2)
        distances = cdist(X, X)
        ranks = distances.argsort(axis=1).argsort(axis=1)
        scale = distances[ranks == 7]
        graph = np.maximum(np.exp(-(distances**2) / np.outer(scale, scale)), 1e-4) * ((ranks > 0) & (ranks <= 15))
        expected = np.linalg.eigvalsh(laplacian(graph + graph.T, normed=True))[:4]
        result = daskval.evaluate(X, labels, criterion="eigengap")
        assert_allclose(result.findings["eigenvalues"], expected, atol=1e-9)
        assert result.best["eigengap"] == pytest.approx(np.diff(np.abs(expected) ** 0.5)[2] / 3**0.5, abs=1e-6)


def test_values_ignore_chunking():
    X, truth = blobs(600, spread=3)
    options = {"k": [2, 3, 4], "algorithms": ["kmeans", "ward"], "extra_criteria": COSTLY}
    expected = daskval.compare(X, truth=truth, **options).ranking
    chunked = da.from_array(X, chunks=((0, 7, 500, 93), 2))
    ranking = daskval.compare(chunked, truth=da.from_array(truth, 111), **options).ranking
    pd.testing.assert_frame_equal(ranking, expected, check_exact=True)


def test_distortion_of_float32_does_not_cancel():
    X = np.float32([[-1.0001], [-0.9999], [0.9999], [1.0001]])
    assert daskval.compare(X, 2, "kmeans").best["distortion"] == pytest.approx(4e-8, rel=0.01)


def test_distortion_is_the_lowest_of_the_restarts():
    result = daskval.compare(blobs(400, centres=8, spread=3)[0], 6, "kmeans")
    restarts = result.details()["restart_distortions"]
    assert len(restarts) == 17
    assert result.best["distortion"] == pytest.approx(restarts.min())


def test_adjusted_rand_of_a_million_rows_is_exact():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=10**6)
    labels = np.where(rng.random(10**6) < 0.3, 0, truth)
    table = pd.crosstab(labels, truth).to_numpy()
    both, rows, columns = (sum(comb(int(n), 2) for n in each) for each in (table.flat, table.sum(1), table.sum(0)))
    by_chance = Fraction(rows * columns, comb(10**6, 2))
    result = daskval.evaluate(rng.random((10**6, 1)), labels, truth=truth, metric="sqeuclidean")
    assert result.best["adjusted_rand"] == float((both - by_chance) / (Fraction(rows + columns, 2) - by_chance))


def test_the_truth_column_is_no_feature_and_its_gaps_are_left_out():
    X, truth = blobs(200, spread=1)
    table = pd.DataFrame(X, columns=list("abcd"))
    result = daskval.compare(table.assign(group=np.where(np.arange(200) < 30, np.nan, truth)), 3, "ward", truth="group")
    assert result.best["silhouette"] == daskval.compare(table, 3, "ward").best["silhouette"]
    assert result.best["adjusted_rand"] == pytest.approx(metrics.adjusted_rand_score(truth[30:], result.labels()[30:]))
