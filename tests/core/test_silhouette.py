import dask.array as da
import dask.dataframe as dd
import naive
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn import metrics

import daskval
from daskval.engine import pairs

FOUR = np.array([[0.0], [1], [10], [11]])


@pytest.mark.parametrize("seed", range(12))
def test_widths_equal_scikit_learns_on_any_shape_and_chunking(seed):
    rng = np.random.default_rng(seed)
    n, d, k = rng.integers(5, 2500), rng.choice([1, 2, 7, 33]), rng.choice([2, 3, 40])
    X, labels = rng.normal(size=(n, d)), np.resize(np.arange(min(k, n - 1)), n)[rng.permutation(n)]
    metric = ["euclidean", "manhattan"][seed % 2]
    expected = metrics.silhouette_samples(
        cdist(X, X, metric.replace("manhattan", "cityblock")), labels, metric="precomputed"
    )
    assert_allclose(daskval.silhouette_samples(X, labels, metric=metric), expected, atol=1e-12)
    chunked = da.from_array(X, (int(rng.integers(n // 9 + 1, n)), 5)), da.from_array(labels, n // 3 + 1)
    assert_allclose(daskval.silhouette_samples(*chunked, metric=metric).compute(), expected, atol=1e-12)
    assert daskval.silhouette_score(X.astype("f4"), labels, metric=metric) == pytest.approx(expected.mean(), abs=1e-6)


@pytest.mark.parametrize(
    ("metric", "keywords"),
    [
        *((name, {}) for name in ["sqeuclidean", "cosine", "correlation", "chebyshev", "hamming", "canberra", "l1"]),
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 1.5}),
        ("mahalanobis", {"VI": np.diag([1.0, 2, 3, 4]) + 0.5}),
        (lambda a, b: np.abs(a - b).sum() ** 0.5, {}),
    ],
)
def test_each_metric_equals_scikit_learns(metric, keywords):
    X, labels = naive.blobs(150, spread=3)
    X = X.round() if metric == "hamming" else X
    expected = metrics.silhouette_samples(X, labels, metric=metric, **keywords)
    assert_allclose(daskval.silhouette_samples(X, labels, metric=metric, **keywords), expected, atol=1e-9)


def test_metrics_with_their_own_kind_of_data():
    X, labels = naive.blobs(300, d=9, spread=2)
    flags, places = X > 1.5, X[:, :2] / 5
    blank = np.where(np.arange(300)[:, None] % 30 == 0, 0, X)
    for data, metric in [(flags, "jaccard"), (places, "haversine"), (blank, "cosine"), (cdist(X, X), "precomputed")]:
        expected = metrics.silhouette_samples(data, labels, metric=metric)
        assert_allclose(daskval.silhouette_samples(data, labels, metric=metric), expected, atol=1e-9)
    assert daskval.silhouette_score(da.from_array(data, 70), labels, metric=metric) == pytest.approx(expected.mean())


def test_mahalanobis_ignores_repeated_and_constant_columns():
    X, labels = naive.blobs(200)
    expected = metrics.silhouette_score(cdist(X, X, "mahalanobis"), labels, metric="precomputed")
    singular = np.column_stack([X, X[:, 0] * 1000, np.ones(200)])
    assert daskval.silhouette_score(singular, labels, metric="mahalanobis") == pytest.approx(expected, abs=1e-9)
    assert daskval.compare(singular, 3, metric="mahalanobis").ranking["silhouette"].notna().all()


GOWER_TABLES = {  # With R's mean(silhouette(labels, daisy(table, metric="gower"))).
    "mixed": (
        {
            "age": [23, 45, None, 31, 62, 58, 27, 49, 35, None, 41, 66],
            "income": [21.5, 48, 39, None, 80, 75.5, 25, 52, 33, 44, 47, 90],
            "region": ["n", "s", "s", "n", None, "w", "n", "s", "n", "w", "s", "w"],
            "member": pd.array([True, False, False, True, False, None, True, False, True, True, False, False]),
        },
        0.734128069143749,
    ),
    "integers": (
        {"a": [1, 5, 4, 2, 9, 8, 1, 6, 2, 7, 5, 9], "b": [10, 3, 4, 9, 1, 2, 8, 3, 10, 1, 5, 2]},
        0.678665449806392,
    ),
    "categories": ({"a": list("xyyxzzxyxzyy"), "b": list("pqpprrpqqrqr")}, 0.646428571428571),
}


@pytest.mark.parametrize("kind", GOWER_TABLES)
def test_gower_equals_rs_daisy(kind):
    table, expected = pd.DataFrame(GOWER_TABLES[kind][0]), GOWER_TABLES[kind][1]
    labels = [1, 2, 2, 1, 3, 3, 1, 2, 1, 3, 2, 3]
    assert daskval.silhouette_score(table, labels, metric="gower") == pytest.approx(expected, abs=1e-12)
    assert daskval.evaluate(table, {"a": labels}, metric="gower").best.silhouette == pytest.approx(expected, abs=1e-12)
    result = daskval.compare(table, 3, metric="gower")
    assert (result.labels() >= 0).all()
    assert "kmeans" not in set(result.ranking["algorithm"])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "sqeuclidean"])
def test_many_labellings_with_noise_equal_a_naive_loop(metric):
    X, planted = naive.blobs(2200, d=2, centres=12)
    rng = np.random.default_rng(1)
    labellings = {f"nested {k}": planted % k for k in (2, 4, 12)}
    labellings |= {f"unrelated {k}": rng.integers(-1, k, len(X)) for k in (2, 7, 130)}
    distances = cdist(X, X, metric.replace("manhattan", "cityblock"))
    scores = daskval.evaluate(X, labellings, metric=metric).ranking.set_index("algorithm")["silhouette"]
    for name, labels in labellings.items():
        expected = naive.widths(distances, labels) if "130" not in name else widths_of_many(distances, labels)
        assert scores[name] == pytest.approx(expected.mean(), abs=1e-11)


def widths_of_many(distances, labels):
    kept = labels >= 0
    return np.append(
        metrics.silhouette_samples(distances[kept][:, kept], labels[kept], metric="precomputed"),
        np.zeros((~kept).sum()),
    )


def test_columns_in_scratch_files_give_the_same_widths(monkeypatch):
    X, labels = naive.blobs(9000)
    monkeypatch.setattr(pairs, "IN_PLACE_BYTES", 1)
    assert_allclose(daskval.silhouette_samples(X, labels), metrics.silhouette_samples(X, labels), atol=1e-9)


@pytest.mark.parametrize("X", [(FOUR + 10_000).astype("f4"), FOUR + 1e9, (FOUR * 1e25).astype("f4")])
@pytest.mark.parametrize("columns", [1, 2])
def test_offsets_and_scales_change_nothing(X, columns):
    assert daskval.silhouette_score(np.tile(X, columns), [0, 0, 1, 1]) == pytest.approx(0.899749, abs=1e-6)


def test_corners():
    assert_allclose(daskval.silhouette_samples([[0], [1], [10]], [1, 1, 3]), [0.9, 0.888889, 0], atol=1e-6)
    assert_allclose(daskval.silhouette_samples(np.ones((10, 2)), [0, 1] * 5), np.zeros(10))
    diagonal = np.repeat(np.arange(1.0, 5)[:, None], 2, axis=1)
    assert daskval.silhouette_score(diagonal, [0, 0, 1, 1]) == pytest.approx(0.466667, abs=1e-6)
    assert daskval.silhouette_score(diagonal, [0, 0, 1, 1], metric="sqeuclidean") == pytest.approx(0.723077, abs=1e-6)


@pytest.mark.parametrize(
    "labels",
    [list("BBTT"), pd.Categorical(list("BBTT"), list("ABT")), [(0, 1), (0, 1), 5, 5], [1, 1, "1", "1"], [7, 7, 90, 90]],
)
def test_labels_may_be_any_hashable_values(labels):
    assert daskval.silhouette_score(FOUR, labels) == pytest.approx(0.899749, abs=1e-6)
    assert list(daskval.evaluate(FOUR, {"mine": labels}).labels()) == list(labels)


def test_minus_one_is_a_cluster_for_the_drop_in_and_noise_for_evaluate():
    X, labels = np.array([0, 1, 10, 11, -50, 60.0])[:, None], [0, 0, 1, 1, -1, -1]
    assert daskval.silhouette_score(X, labels) == pytest.approx(0.418015, abs=1e-6)
    ranking = daskval.evaluate(X, {"minus": labels, "missing": [0, 0, 1, 1, None, np.nan]}).ranking
    assert_allclose(ranking[["silhouette", "noise_share"]], [[0.599833, 1 / 3]] * 2, atol=1e-6)


def test_unknown_and_empty_chunks_and_restarting_indexes():
    X, labels = naive.blobs(300)
    frame = pd.DataFrame(X, index=np.arange(300) % 100).add_prefix("x").assign(group=labels)
    lazy, wanted = dd.from_pandas(frame, 3, sort=False), X[:, 0] > np.median(X[:, 0]) - 3
    lazy = lazy[lazy["x0"] > np.median(X[:, 0]) - 3]
    expected = metrics.silhouette_score(X[wanted], labels[wanted])
    assert daskval.silhouette_score(lazy.drop(columns="group"), lazy["group"]) == pytest.approx(expected)
    assert daskval.evaluate(lazy, "group").best.silhouette == pytest.approx(expected)
    empty_first = da.from_array(X[:10], ((0, 5, 5), 4))
    assert daskval.silhouette_score(empty_first, labels[:10]) == pytest.approx(
        metrics.silhouette_score(X[:10], labels[:10])
    )


def test_sample_size_draws_scikit_learns_rows():
    X, labels = naive.blobs(500)
    expected = metrics.silhouette_score(X, labels, sample_size=100, random_state=3)
    assert daskval.silhouette_score(da.from_array(X, 90), labels, sample_size=100, random_state=3) == pytest.approx(
        expected
    )


def test_a_frame_keeps_every_column_and_its_scale():
    X, labels = naive.blobs(60)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.insert(0, "id", np.arange(60))
    assert daskval.silhouette_score(frame, labels) == pytest.approx(metrics.silhouette_score(frame, labels))


@pytest.mark.parametrize(
    ("X", "labels", "keywords", "message"),
    [
        (FOUR, [0, 1, 1], {}, "3 labels, but the data has 4 rows"),
        (FOUR, [0, 0, 0, 0], {}, "Number of labels is 1"),
        (FOUR, [0, 1, None, 1], {}, "labels are missing"),
        ([[0], [np.nan], [1], [2]], [0, 0, 1, 1], {}, "missing value"),
        (FOUR, [0, 0, 1, 1], {"metric": "precomputed"}, "square"),
        (np.ones((4, 4)), [0, 0, 1, 1], {"metric": "precomputed"}, "diagonal"),
        (np.eye(4) - 1, [0, 0, 1, 1], {"metric": "precomputed"}, "negative"),
        (np.tile(FOUR, 2), [0, 0, 1, 1], {"metric": "haversine"}, "radians"),
    ],
)
def test_bad_input_is_named(X, labels, keywords, message):
    with pytest.raises(ValueError, match=message):
        daskval.silhouette_score(X, labels, **keywords)


@pytest.mark.parametrize("kind", ["plain", "repeated rows", "tight clusters", "far off", "one far row"])
def test_wide_rows_keep_their_digits_where_products_cancel(kind):
    rng = np.random.default_rng(5)
    labels = rng.integers(3, size=1500)
    X = rng.normal(size=(3, 24))[labels] + rng.normal(size=(1500, 24)) * (1e-7 if kind == "tight clusters" else 1)
    X = {"repeated rows": X[np.arange(1500) % 40], "far off": X + 1e8}.get(kind, X)
    X[0] += 1e9 * (kind == "one far row")
    other = rng.integers(4, size=1500)
    expected = [metrics.silhouette_samples(cdist(X, X), each, metric="precomputed") for each in (labels, other)]
    assert_allclose(daskval.silhouette_samples(X, labels), expected[0], atol=1e-12)
    both = daskval.evaluate(X, {"a": labels, "b": other}).ranking.set_index("algorithm")["silhouette"]
    assert_allclose(both[["a", "b"]], np.mean(expected, axis=1), atol=1e-12)
