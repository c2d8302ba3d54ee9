import dask
import dask.array as da
import naive
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn import metrics
from sklearn.cluster import KMeans

import daskval
from daskval.engine import table as table_module
from daskval.engine.dataset import Chunk


def workers(count, memory="1GB"):
    return Client(n_workers=count, threads_per_worker=1, memory_limit=memory, dashboard_address="127.0.0.1:0")


def test_a_costly_graph_runs_once_and_the_sweep_makes_few_passes(monkeypatch, tmp_path):
    X, planted = naive.blobs(150_000, centres=4)
    computed, rows_read, read = [], [], table_module._StagedWindow.__call__

    def costly(block):
        computed.append(len(block))
        return block

    def counted(window, extra):
        rows_read.append(len(rows := read(window, extra)))
        return rows

    monkeypatch.setattr(table_module._StagedWindow, "__call__", counted)
    with dask.config.set({"temporary-directory": str(tmp_path)}):
        result = daskval.compare(da.from_array(X, (40_000, 4)).map_blocks(costly, meta=X[:0]))
    assert sum(computed) == len(X)
    assert 4 <= 1 + sum(rows_read) / len(X) <= 8
    assert not list(tmp_path.iterdir())
    assert isinstance(result.labels(), da.Array)
    assert naive.same_partition(result.labels().compute(), planted)
    for row in result.ranking[::9].itertuples():
        sizes = np.bincount(result.labels(row.algorithm, row.k).compute())
        assert (row.largest_cluster, row.smallest_cluster) == (sizes.max(), sizes.min())
        assert not row.exact
        assert row.rows_fitted == (len(X) if row.algorithm in ("kmeans", "clara") else 2048)


def test_parquet_on_small_workers(tmp_path):
    X, planted = naive.blobs(1_200_000, 16, centres=5)
    for part, rows in enumerate(np.array_split(X.astype("f4"), 3)):
        pd.DataFrame(rows).add_prefix("x").to_parquet(tmp_path / f"{part}.parquet", use_dictionary=False)
    with workers(2) as client:
        before = set(client.nthreads())
        result = daskval.compare(tmp_path)
        assert set(client.nthreads()) == before
        assert metrics.adjusted_rand_score(planted, result.labels().compute()) > 0.999
        assert len(result.ranking) == 99
        with pytest.raises(ValueError, match=r"needs .*GiB of memory.*fit_rows"):
            daskval.compare(tmp_path, fit_rows=30_000)


def test_one_seed_gives_one_answer_for_any_chunks_and_workers():
    X = (naive.blobs(110_000, 3, spread=3)[0]).round()  # Full of ties.

    def run(chunks):
        result = daskval.compare(da.from_array(X, (-(-len(X) // chunks), 3)), [2, 4], standardize=True)
        return result.ranking, [result.labels(name, 4).compute() for name in ("kmeans", "complete", "clara")]

    runs = [run(1)]
    for count, chunks in ((1, 3), (2, 7)):
        with workers(count):
            runs.append(run(chunks))
    for ranking, labels in runs[1:]:
        pd.testing.assert_frame_equal(ranking, runs[0][0], check_exact=True)
        assert np.array_equal(labels, runs[0][1])


def test_anchors_find_the_winner_of_the_exact_fit():
    X = naive.blobs(4000, 5, centres=5, spread=4)[0]
    anchored, exact = daskval.compare(X, fit_rows=400), daskval.compare(X)
    assert anchored.best.silhouette == pytest.approx(exact.best.silhouette, abs=0.01)
    assert set(anchored.ranking["rows_fitted"]) == {400, 4000}


def test_a_distant_group_of_one_in_ten_thousand_is_found():
    X = np.random.default_rng(0).normal(size=(500_000, 4))
    X[-50:] += 60
    result = daskval.compare(X, 2, ["single", "kmeans"])
    for name in ("single", "kmeans"):
        assert np.flatnonzero(result.labels(name)).tolist() == list(range(499_950, 500_000))


def test_kmeans_from_a_sample_is_as_good_as_scikit_learns():
    X = naive.blobs(120_000, 8, centres=6, spread=2)[0]
    ranking = daskval.compare(X, [3, 9], "kmeans").ranking
    for row in ranking.itertuples():
        assert row.distortion <= 1.005 * KMeans(row.k, random_state=0).fit(X).inertia_


def hard_labelling(kind, n):
    rng = np.random.default_rng(5)
    X, labels = naive.blobs(n, spread=3)
    if kind == "uniform":
        X = rng.random((n, 4))
        labels = (X[:, 0] * 3).astype(int)
    elif kind == "log-normal":
        X = np.exp(X / 2)
    elif kind == "tiny cluster":
        X[:12], labels[:12] = X[:12] + 3, 3
    return X[np.argsort(labels)], np.sort(labels)


@pytest.mark.parametrize("kind", ["blobs", "uniform", "log-normal", "tiny cluster"])
def test_intervals_cover_the_exact_value(kind):
    X, labels = hard_labelling(kind, 40_000)
    widths = daskval.silhouette_samples(X, labels)
    by_cluster = pd.Series(widths).groupby(labels).mean()
    overall, clusters = [], []
    for seed in range(8):
        result = daskval.evaluate(X, {"given": labels}, exact=False, random_state=seed)
        best, candidate = result.best, result.candidate()
        score = candidate.measured.score
        assert best.silhouette_high - best.silhouette <= 0.002
        overall.append(best.silhouette_low <= widths.mean() <= best.silhouette_high)
        clusters += list(np.abs(score.clusters - by_cluster[list(candidate.names)]) <= score.cluster_margins)
    assert sum(overall) >= 7
    assert np.mean(clusters) >= 0.85


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_does_not_lose_a_tiny_cluster(seed):
    X, labels = np.random.default_rng(0).normal(size=(123_468, 2)), np.arange(123_468) >= 123_456
    X[labels] += 9
    score = daskval.evaluate(X, {"two": labels}, random_state=seed).candidate().measured.score
    tiny = X[labels]
    a = metrics.pairwise_distances(tiny).sum(axis=1) / 11
    b = metrics.pairwise_distances(tiny, X[~labels]).mean(axis=1)
    assert score.clusters[1] == pytest.approx(np.mean(1 - a / b), abs=0.002)


def test_effort_goes_to_the_leaders_and_ties_are_paired():
    X, labels = naive.blobs(300_000, spread=2.5)
    labels = metrics.pairwise_distances_argmin(X, [X[labels == c].mean(axis=0) for c in range(3)])
    worse = np.where(np.arange(len(X)) % 100 == 0, (labels + 1) % 3, labels)
    given = {"best": labels, "same": labels + 1, "worse": worse, "poor": labels == 0}
    ranking = daskval.evaluate(X, given, precision=0.0008).ranking.set_index("algorithm")
    margins = ranking["silhouette_high"] - ranking["silhouette"]
    assert margins["best"] <= 0.0008 < margins["poor"]
    assert ranking["tied_with_best"].to_dict() == {"best": True, "same": True, "worse": False, "poor": False}


def test_exact_beyond_the_threshold_says_how_long_it_takes(capsys):
    X, labels = naive.blobs(101_000, 2)
    exact, estimate = (daskval.evaluate(X.astype("f4"), {"a": labels}, exact=exact).best for exact in (True, None))
    assert "should take about" in capsys.readouterr().err
    assert (exact.exact, estimate.exact) == (True, False)
    assert estimate.silhouette == pytest.approx(exact.silhouette, abs=0.003)


@pytest.mark.parametrize(("metric", "d"), [("manhattan", 3), ("euclidean", 1), ("cosine", 3), ("sqeuclidean", 3)])
def test_exact_without_all_pairs(metric, d):
    X, labels = naive.blobs(200_000, d)
    assert daskval.evaluate(X, {"a": labels, "b": labels == 0}, metric=metric).ranking["exact"].all()
    means = np.array([metrics.pairwise_distances(X[:20], X[labels == c], metric=metric).mean(axis=1) for c in range(3)])
    own = labels[:20], np.arange(20)
    a, means[own] = means[own] / (1 - 1 / np.bincount(labels)[labels[:20]]), np.inf
    expected = (means.min(axis=0) - a) / np.maximum(a, means.min(axis=0))
    assert np.allclose(daskval.silhouette_samples(X, labels, metric=metric)[:20], expected, atol=1e-9)


def test_labels_refuse_an_array_that_was_changed_afterwards():
    X = naive.blobs(101_000)[0]
    result = daskval.compare(X, 3, "kmeans")
    X[5] += 1
    with pytest.raises(ValueError, match="changed"):
        result.labels()


def test_the_plan_reads_no_block(monkeypatch):
    monkeypatch.setattr(Chunk, "of", None)
    text = str(daskval.plan(np.zeros((300_000, 2))))
    assert all(part in text for part in ("300,000", "2,048 weighted anchors", "estimated", "Passes", "MiB"))


def test_too_many_clusters_to_estimate_are_refused():
    with pytest.raises(ValueError, match=r"limit is 10,000.*exact=True"):
        daskval.evaluate(np.zeros((120_000, 2)), {"ids": np.arange(120_000) // 2})
