import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist

import daskval
from daskval import points as points_module
from daskval.algorithms import ALGORITHMS
from daskval.metrics import Metric
from daskval.points import Points

LINKAGES = ["single", "complete", "average", "median", "centroid", "ward"]


def fitted(name, X, weights, k):
    algorithm, points = ALGORITHMS[name], Points(X, np.arange(len(X)), weights.astype(float), Metric("euclidean"))
    return algorithm.fit(algorithm.prepare(points, [k], 0), k, 0)


@pytest.mark.parametrize(
    ("n", "d", "dtype"), [(3, 2, "f8"), (65, 1, "f8"), (700, 5, "f8"), (333, 3, "f4"), (260, 70, "f8"), (500, 30, "f8")]
)
def test_linkages_equal_scipys(n, d, dtype):
    X, ks = naive.blobs(n, d, seed=n, spread=2)[0].astype(dtype), [k for k in (2, 5, 40) if k < n]
    result = daskval.compare(X, ks, [*LINKAGES, "ward_d", "centroid_d", "median_d"])
    for name in result.ranking["algorithm"].unique():
        tree = linkage(pdist(X) ** (0.5 if name.endswith("_d") else 1), name.removesuffix("_d"))
        for k in ks:
            assert naive.same_partition(result.labels(name, k), naive.cut(tree, k)), (name, k)
        if name in LINKAGES:
            heights = result.details(name, 2)["tree"]["heights"]
            assert_allclose(heights, tree[-len(heights) :, 2], rtol=1e-6)


@pytest.mark.parametrize("name", LINKAGES)
def test_a_weight_is_that_many_copies(name):
    rng = np.random.default_rng(0)
    X, copies = rng.normal(size=(90, 3)), rng.integers(1, 9, 90)
    expected = naive.cut(linkage(np.repeat(X, copies, axis=0), name), 6)
    assert naive.same_partition(np.repeat(fitted(name, X, copies, 6).table, copies), expected)


@pytest.mark.parametrize("shared_rows", [0, 4096], ids=["float32 matrix", "float64 matrix"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_pam_and_diana_equal_naive_loops(shared_rows, dtype, monkeypatch):
    monkeypatch.setattr(points_module, "SHARED_MATRIX_ROWS", shared_rows)
    rng = np.random.default_rng(3)
    X, weights = rng.normal(size=(101, 3)).astype(dtype), rng.integers(1, 5, 101)
    for k in (2, 7):
        assert fitted("pam", X, weights, k).details["objective"] == pytest.approx(naive.pam(cdist(X, X), weights, k))
        assert naive.same_partition(fitted("diana", X, np.ones(101), k).table, naive.diana(X, k))


def test_trees_with_inversions_are_cut_by_merge_order():
    result = daskval.compare([[0, 0], [1, 0], [0.5, 0.9]], 2, ["centroid", "median"])
    assert result.labels("centroid").tolist() == result.labels("median").tolist() == [0, 0, 1]


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "chebyshev", "canberra"])
def test_a_metric_gives_what_its_precomputed_matrix_gives(metric):
    X = naive.blobs(140, spread=3)[0]
    direct = daskval.compare(X, [2, 4], metric=metric).ranking.set_index(["algorithm", "k"])["silhouette"]
    matrix = cdist(X, X, metric.replace("manhattan", "cityblock")).round(14)
    given = daskval.compare(matrix, [2, 4], metric="precomputed").ranking.set_index(["algorithm", "k"])["silhouette"]
    assert len(given) == 14
    assert_allclose(direct[given.index], given, atol=1e-9)


def test_clara_names_rows_of_the_whole_data_and_prices_them_on_it():
    X, groups = naive.blobs(60_000)
    X, groups = X[np.argsort(groups)], np.sort(groups)
    result = daskval.compare(X, 3, "clara", exact=False)
    medoids = result.details()["medoids"]
    assert sorted(groups[medoids]) == [0, 1, 2]
    assert result.labels()[medoids].tolist() == [0, 1, 2]
    assert result.details()["objective"] == pytest.approx(cdist(X, X[medoids]).min(axis=1).mean())


@pytest.mark.parametrize("seed", range(4))
def test_kmeans_distortion_never_rises_with_k(seed):
    rng = np.random.default_rng(seed)
    X = np.concatenate([rng.normal(rng.uniform(-40, 40, 2), 1, (n, 2)) for n in (900, 500, 200, 80, 40, 20, 10, 5)])
    result = daskval.compare(X, range(2, 13), "kmeans")
    labellings = [result.labels(k=k) for k in range(2, 13)]
    distortions = [
        sum(X[labels == c].var(axis=0).sum() * (labels == c).sum() for c in set(labels)) for labels in labellings
    ]
    assert (np.diff(distortions) < 0).all()
    assert_allclose([result.details(k=k)["restart_distortions"].min() for k in range(2, 13)], distortions)
    assert len(result.details()["restart_distortions"]) == 17


def test_float32_distortion_does_not_cancel():
    X = np.array([-1.0001, -0.9999, 0.9999, 1.0001], "f4")
    assert daskval.compare(X, 2, "kmeans").best.distortion == pytest.approx(4.0e-8, rel=0.01)


@pytest.mark.parametrize("n", [200, 1500])
def test_fanny_memberships_are_a_minimum_of_its_objective(n):
    X = naive.blobs(n, d=2, spread=6)[0]
    result, distances = daskval.compare(X, 3, "fanny"), cdist(X, X)
    u = result.memberships().to_numpy()

    def objective(u):
        return sum(w @ distances @ w / (2 * w.sum()) for w in (u**2).T)

    assert_allclose(u.sum(axis=1), 1)
    assert (u.argmax(axis=1) == result.labels()).all()
    assert result.details()["objective"] == pytest.approx(objective(u), rel=1e-5)
    for power in (0.97, 1.03):
        assert objective(u**power / (u**power).sum(axis=1, keepdims=True)) > objective(u)


def test_a_collapsed_fanny_is_marked_and_the_sweep_goes_on():
    result = daskval.compare(np.random.default_rng(0).normal(size=(200, 50)), range(2, 21), ["fanny", "ward"])
    fanny = result.ranking[result.ranking["algorithm"] == "fanny"]
    assert (fanny["status"] == "degenerate").all()
    assert fanny["note"].str.contains("collapsed").all()
    assert result.best.algorithm == "ward"


def test_a_candidate_does_not_depend_on_the_others():
    X = naive.blobs(400, spread=2)[0]
    alone, among = daskval.compare(X, 5), daskval.compare(X, range(2, 8))
    for name in alone.ranking["algorithm"]:
        assert (alone.labels(name) == among.labels(name, 5)).all()
