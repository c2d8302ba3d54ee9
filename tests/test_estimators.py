"""The user's own estimators in a sweep."""

import os

import dask.array as da
import numpy as np
import pytest
from naive import blobs, same_partition
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import daskval
from daskval.algorithms.estimators import as_algorithm

X, TRUTH = blobs(300)


@pytest.mark.parametrize(
    "make",
    [
        lambda k: KMeans(k, random_state=1),
        lambda k: GaussianMixture(k, random_state=1),
        lambda k: AgglomerativeClustering(k, linkage="complete"),
        lambda k: SpectralClustering(k, n_components=3, gamma=0.05, random_state=1),
        lambda k: make_pipeline(StandardScaler(), PCA(2), GaussianMixture(k, random_state=1)),
    ],
)
def test_labels_are_those_of_the_estimator_at_each_k(make):
    estimator = make(9)
    before = repr(estimator), set(vars(estimator))
    result = daskval.compare(X, [3, 5], estimator)
    for k in (3, 5):
        assert same_partition(result.labels(k=k), make(k).fit_predict(X))
    assert (repr(estimator), set(vars(estimator))) == before


def test_estimators_are_named_by_class_or_by_the_user():
    ranking = daskval.compare(X, 3, ["ward", KMeans(), make_pipeline(PCA(2), KMeans())]).ranking
    assert set(ranking["algorithm"]) == {"ward", "KMeans", "KMeans_2"}
    assert daskval.compare(X, 3, {"mine": KMeans()}).best["algorithm"] == "mine"


def test_an_unset_random_state_follows_the_sweeps():
    estimator = make_pipeline(KMeans(init="random", n_init=1, max_iter=1))
    first, again, other = (daskval.compare(X, 8, estimator, random_state=seed).labels() for seed in (0, 0, 1))
    assert same_partition(first, again)
    assert not same_partition(first, other)


@pytest.mark.parametrize(
    "estimator", [DBSCAN(1.3), HDBSCAN(15, copy=True), AgglomerativeClustering(None, distance_threshold=40)]
)
def test_an_estimator_with_no_k_enters_once_with_its_noise(estimator):
    values = np.vstack([X, np.random.default_rng(0).uniform(-40, 40, (10, 4))])
    result, expected = daskval.compare(values, algorithms=estimator), estimator.fit_predict(values)
    assert len(result.ranking) == 1
    assert result.best["k"] == expected.max() + 1
    assert same_partition(result.labels(), expected)
    assert ((result.labels() == -1) == (expected == -1)).all()
    assert result.best.get("noise_share", 0) == pytest.approx((expected == -1).mean())


def test_a_density_method_on_part_of_the_rows_says_so():
    values, truth = blobs(3000)
    result = daskval.compare(values, algorithms=HDBSCAN(30, copy=True))
    assert "note" not in result.details()
    result = daskval.compare(values, algorithms=AgglomerativeClustering(None, distance_threshold=60), fit_rows=500)
    assert "less dense" in result.details()["note"]
    assert result.best["rows_fitted"] == 500
    assert same_partition(result.labels(), truth)


def test_precomputed_distances_reach_the_estimator_as_a_square():
    estimator = AgglomerativeClustering(metric="precomputed", linkage="average")
    for fit_rows in (None, 100):
        result = daskval.compare(cdist(X, X), 3, estimator, metric="precomputed", fit_rows=fit_rows)
        assert same_partition(result.labels(), TRUTH)


def test_anchors_come_with_their_weights():
    seen = []

    class Watched(KMeans):
        def fit(self, X, y=None, sample_weight=None):
            seen.append(sample_weight)
            return super().fit(X, sample_weight=sample_weight)

    for estimator in (Watched(), make_pipeline(StandardScaler(), Watched())):
        assert same_partition(daskval.compare(X, 3, estimator, fit_rows=40).labels(), TRUTH)
    assert [(len(weights), np.ptp(weights) > 0) for weights in seen] == [(40, True)] * 2


def test_a_plain_class_that_overwrites_its_input_harms_nobody():
    class Bands:
        def __init__(self):
            self.n_clusters = 2

        def fit(self, values):
            self.labels_ = np.array(list("abcdef"))[values[:, 0].argsort().argsort() * self.n_clusters // len(values)]
            values[:] = 0

    result = daskval.compare(X, [3, 4], [Bands(), "kmeans"])
    assert np.bincount(result.labels("Bands", 4)).tolist() == [75] * 4
    assert same_partition(result.labels("kmeans", 3), TRUTH)


def test_a_saved_result_predicts_without_the_estimator(tmp_path):
    result = daskval.compare(X, 3, [GaussianMixture(), KMeans()])
    result.save(tmp_path / "run")
    for name in ("GaussianMixture", "KMeans"):
        assert same_partition(daskval.load(tmp_path / "run").predict(X + 0.01, name), TRUTH)


def test_only_plain_library_estimators_are_reused_from_checkpoints():
    class Mine(KMeans):
        pass

    def fingerprint(*steps):
        return as_algorithm(make_pipeline(*steps)).fingerprint

    assert fingerprint(PCA(2), KMeans()) == fingerprint(PCA(2), KMeans()) != fingerprint(PCA(3), KMeans())
    assert fingerprint(Mine()) is None
    assert fingerprint(FunctionTransformer(np.abs), KMeans()) is None
    assert fingerprint(KMeans(random_state=np.random.RandomState(0))) is None


def test_dask_ml_is_fitted_on_all_rows():
    from dask_ml.cluster import KMeans as DaskKMeans

    seen = []

    class Watched(DaskKMeans):
        def fit(self, X, y=None):
            seen.append((type(X), X.shape))
            return super().fit(X)

    for n in (400, 60_000):
        values, truth = blobs(n, spread=30)
        result = daskval.compare(da.from_array(values, (n // 3, 4)), 3, Watched(), metric="sqeuclidean")
        assert seen.pop() == (da.Array, (n, 4))
        assert result.best["rows_fitted"] == n
        assert same_partition(result.labels().compute(), truth)


def test_what_is_no_clusterer_is_refused_or_fails_with_a_reason():
    with pytest.raises(ValueError, match="not its class"):
        daskval.compare(X, 3, KMeans)
    assert "gives no labels" in daskval.compare(X, 3, PCA()).best["note"]


def faulty(fault):
    class Faulty(BaseEstimator):
        def __init__(self, n_clusters=2):
            self.n_clusters = n_clusters

        def fit(self, values):
            if self.n_clusters == 3:
                fault()
            self.labels_ = np.arange(len(values)) % self.n_clusters

    return Faulty()


def failures(result):
    failed = result.ranking[result.ranking["status"] == "failed"]
    return {(row.algorithm, row.k): row.note for row in failed.itertuples()}


def test_an_estimator_that_raises_fails_only_its_own_rows():
    result = daskval.compare(X, [2, 3], [faulty(lambda: 1 / 0), "ward"], extra_criteria="gap")
    assert failures(result) == {("Faulty", 3): "ZeroDivisionError: division by zero"}


def test_an_estimator_that_kills_its_worker_fails_only_its_own_rows():
    import dask
    from distributed import Client, LocalCluster

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        result = daskval.compare(X, [2, 3], [faulty(lambda: os._exit(1)), "ward"], client=client)
    assert list(failures(result)) == [("Faulty", 3)]
    assert "killed its worker" in failures(result)["Faulty", 3]
    assert (result.best["algorithm"], result.best["k"]) == ("ward", 3)
