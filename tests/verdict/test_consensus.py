import itertools

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import daskval

RINGS, RING = make_circles(500, noise=0.04, factor=0.4, random_state=0)


def labels_of_winner(result):
    return np.asarray(result.labels(result.findings["consensus"]["algorithm"], result.findings["consensus"]["k"]))


@pytest.mark.parametrize("metric", ["euclidean", "precomputed", "gower"])
def test_names_the_rings_while_the_silhouette_keeps_the_order(metric):
    result = daskval.compare(cdist(RINGS, RINGS) if metric == "precomputed" else RINGS, metric=metric)
    finding = result.findings["consensus"]
    assert (
        adjusted_rand_score(RING, result.labels()) < 0.6 and result.best.silhouette == result.ranking.silhouette.max()
    )
    assert adjusted_rand_score(RING, labels_of_winner(result)) == 1
    assert finding["differs"] and finding["why"].startswith(
        f"Compared with {result.best.algorithm} at k={result.best.k}"
    )


def test_orders_the_ranking_when_named():
    X, y = make_moons(600, noise=0.06, random_state=0)
    X = np.vstack([X, np.random.default_rng(0).uniform(-2, 3, (40, 2))])
    result = daskval.compare(X, algorithms="all", criterion="consensus")
    assert adjusted_rand_score(y, result.labels()[:600]) > 0.98
    assert np.array_equal(result.labels(), labels_of_winner(result))


def test_is_the_documented_sum_of_its_columns():
    table = daskval.compare(load_iris().data).ranking
    expected = table.path_silhouette - 0.7 * np.log(1 + 100 * table.cut_share) + 2 * table.diversity
    expected += 0.7 * table.evenness - 0.8 * table.misfit - 0.8 * table.explained_variance
    np.testing.assert_allclose(table.consensus, expected, atol=1e-9)


def test_the_columns_follow_their_definitions():
    X = np.random.default_rng(0).normal(size=(120, 3))
    y = np.digitize(X[:, 0], [-0.2, 1])
    row, distances, shares = daskval.evaluate(X, {"mine": y}).best, cdist(X, X), np.bincount(y) / 120
    nearest, lengths = distances.argsort(axis=1)[:, 1:11], np.sort(distances, axis=1)[:, 1:11]
    strength = np.exp(-((lengths / np.median(lengths[:, -1])) ** 2))
    assert row.cut_share == pytest.approx(strength[y[nearest] != y[:, None]].sum() / strength.sum())
    assert row.diversity == pytest.approx((y[:, None] != y).mean())
    assert row.evenness == pytest.approx(-shares @ np.log(shares) / np.log(3))
    within = sum(share * X[y == c].var(axis=0).sum() for c, share in enumerate(shares))
    assert row.explained_variance == pytest.approx(1 - within / X.var(axis=0).sum())


def test_is_no_worse_than_the_silhouette_on_blobs():
    rng, scores = np.random.default_rng(0), []
    for seed, width in enumerate([2, 2, 3, 5, 20, 100] * 3):
        k = rng.integers(2, 7)
        spreads = rng.uniform(0.5, 1.5, k) * width**0.4
        X, y = make_blobs(rng.integers(25, 120, k), width, cluster_std=spreads, random_state=seed)
        result = daskval.compare(X, algorithms=["single", "average", "ward", "kmeans"])
        scores.append([adjusted_rand_score(y, labels) for labels in (labels_of_winner(result), result.labels())])
    by_consensus, by_silhouette = np.mean(scores, axis=0)
    assert by_consensus >= by_silhouette > 0.7


def test_keeps_a_rare_distant_group_of_large_data_for_any_chunks():
    X, y = make_blobs([30_000, 40], centers=[[0, 0], [40, 0]], random_state=0)
    one, other = (
        daskval.compare(data, [2, 3, 4], ["kmeans", "average"], exact=False, precision=0.02)
        for data in (X, da.from_array(X, chunks=(7001, 2)))
    )
    assert adjusted_rand_score(y, labels_of_winner(one)) == 1 and not one.findings["consensus"]["differs"]
    assert one.ranking.consensus.equals(other.ranking.consensus) and one.structure == other.structure


def test_calling_rows_noise_gains_nothing():
    timid = np.where(np.arange(500) % 3, RING, -1)
    result = daskval.evaluate(RINGS, {"timid": timid, "halves": RINGS[:, 0] > 0, "rings": RING}, criterion="consensus")
    assert result.best.algorithm == "rings"


def test_groups_exactly_the_candidates_with_one_partition():
    result = daskval.compare(load_iris().data, [2, 3, 4])
    keys = list(zip(result.ranking.algorithm, result.ranking.k, strict=True))
    labels = {key: pd.factorize(result.labels(*key))[0] for key in keys}
    expected = {frozenset(pair) for pair in itertools.combinations(keys, 2) if np.array_equal(*map(labels.get, pair))}
    groups = result.findings["same_partition"]
    assert expected and expected == {frozenset(pair) for group in groups for pair in itertools.combinations(group, 2)}


def test_equal_sizes_neither_hide_nor_fake_a_shared_partition():
    X = np.column_stack([np.zeros(8), np.arange(8.0)])
    halves = np.repeat([0, 1], 4)
    result = daskval.evaluate(X, {"a": halves, "b": halves[::-1], "c": [0, 1] * 4}, metric="cosine")
    assert result.findings["same_partition"] == [[("a", 2), ("b", 2)]]


AWKWARD = {
    "three rows": (np.array([[0.0], [1], [10]]), "euclidean"),
    "few patterns": (np.eye(4)[np.arange(400) % 4], "euclidean"),
    "nearly all equal": (np.vstack([np.zeros((300, 2)), np.eye(2)]), "euclidean"),
    "wide": (np.random.default_rng(0).normal(size=(40, 300)).astype(np.float32), "correlation"),
    "huge values": (RINGS[:100] * 1e100, "sqeuclidean"),
    "flags": (np.random.default_rng(0).random((200, 6)) < 0.3, "jaccard"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_gets_a_verdict(name):
    result = daskval.compare(AWKWARD[name][0], [2, 3, 4], metric=AWKWARD[name][1])
    assert np.isfinite(result.ranking.query("status != 'failed'").consensus).all()
    assert isinstance(result.has_structure, bool) and "nan" not in result.findings["consensus"]["why"].split()
