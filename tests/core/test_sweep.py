import naive
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import daskval
from daskval import Algorithm

THREE = np.concatenate([np.random.default_rng(0).normal(centre, 1, (100, 2)) for centre in (0, 10, 20)])
GROUPS = np.repeat([0, 1, 2], 100)


def test_every_row_of_the_ranking_describes_its_labels():
    X = naive.blobs(300, spread=4)[0]
    result = daskval.compare(X)
    ranking = result.ranking
    assert len(ranking) == 99
    assert ranking["exact"].all()
    assert (ranking["rows_fitted"] == 300).all()
    for row in ranking.itertuples():
        labels = result.labels(row.algorithm, row.k)
        sizes = np.bincount(labels)
        assert row.silhouette == pytest.approx(metrics.silhouette_score(X, labels), abs=1e-9)
        assert (row.n_clusters, row.largest_cluster, row.smallest_cluster) == (len(sizes), sizes[0], sizes.min())
        assert row.tied_with_best == (row.status == "ok" and row.silhouette >= result.best.silhouette - 0.002)
    assert ranking["status"].tolist() == sorted(ranking["status"], key=["ok", "degenerate"].index)
    assert (ranking.groupby("status")["silhouette"].diff().dropna() < 1e-12).all()


def test_equal_scores_go_in_a_fixed_order_of_algorithms():
    ranking = daskval.compare(THREE, 3, ["pam", "ward", "single"]).ranking
    assert ranking["algorithm"].tolist() == ["single", "ward", "pam"]


def test_peeling_off_an_outlier_does_not_win():
    X = np.vstack([THREE, [1000, 1000]])
    result = daskval.compare(X)
    assert naive.same_partition(result.labels()[:300], GROUPS)
    assert result.ranking.set_index(["algorithm", "k"]).loc[("single", 2), "status"] == "degenerate"
    assert daskval.compare(X, allow_degenerate=True).best.smallest_cluster == 1


def test_a_rare_tight_group_is_a_cluster():
    X = np.random.default_rng(0).normal(size=(2020, 2))
    X[:20] += 50
    best = daskval.compare(X, [2, 3]).best
    assert (best.k, best.smallest_cluster, best.status) == (2, 20, "ok")
    assert daskval.compare(X[1:], 2, "single").best.status == "degenerate"


def test_thirty_blobs():
    grid = 15.0 * np.array([(x, y) for x in range(6) for y in range(5)])
    X = np.repeat(grid, 20, axis=0) + np.random.default_rng(0).normal(size=(600, 2))
    best = daskval.compare(X, range(25, 36)).best
    assert (best.k, best.status) == (30, "ok")


def test_a_rare_flag_does_not_beat_the_blobs():
    table = pd.DataFrame(THREE, columns=["x", "y"]).assign(flag=np.arange(300) % 50 == 7)
    assert naive.same_partition(daskval.compare(table).labels(), GROUPS)


def test_k_beyond_the_distinct_rows_fails_with_that_reason():
    X = np.array([[0, 0], [0, 1], [5, 5], [9, 0]])[
        np.random.default_rng(0).choice(4, 1000, p=[0.9, 0.05, 0.049, 0.001])
    ]
    X[17] = 9, 0
    ranking = daskval.compare(X, range(2, 7)).ranking
    possible = ranking[ranking["k"] <= 4]
    assert (possible["n_clusters"] == possible["k"]).all()
    assert ranking[ranking["k"] > 4]["note"].str.contains("only 4").all()


def test_k_beyond_the_rows_fails_with_that_reason():
    result = daskval.compare(THREE[::38], range(2, 11))
    assert ((result.ranking["status"] == "failed") == (result.ranking["k"] >= 8)).all()
    with pytest.raises(ValueError, match="at least 10 rows"):
        result.labels("ward", 9)
    assert (daskval.compare(THREE[:2]).ranking["status"] == "failed").all()


def test_an_algorithm_that_cannot_honour_the_metric_says_so():
    ranking = daskval.compare(THREE, 3, ["ward", "pam"], metric="manhattan").ranking
    assert ranking["status"].tolist() == ["ok", "failed"]
    assert "manhattan" in ranking["note"][1]


def test_two_step_takes_k_from_the_pilot(example_data):
    result = daskval.compare(example_data / "vehicle.csv")
    for pilot in ("kmeans", "complete"):
        k = result.ranking[result.ranking["algorithm"] == pilot]["k"].iloc[0]
        second = result.two_step(pilot)
        assert second["algorithm"].tolist() == result.ranking[result.ranking["k"] == k]["algorithm"].tolist()
        assert second["tied_with_best"][0]
    with pytest.raises(ValueError, match="No candidate"):
        result.two_step("gmm")


def test_rows_with_gaps_are_labelled_minus_one_and_not_scored():
    table = pd.DataFrame(THREE, columns=["x", "y"])
    table.iloc[::13, 1] = np.nan
    result, complete = daskval.compare(table, [2, 3, 4]), daskval.compare(table.dropna(), [2, 3, 4])
    assert (result.labels()[::13] == -1).all()
    assert (result.labels()[table["y"].notna()] == complete.labels()).all()
    assert np.allclose(result.ranking["silhouette"], complete.ranking["silhouette"])
    assert result.widths()["silhouette"].isna().equals(table["y"].isna())


@pytest.mark.parametrize(("n", "d"), [(9000, 30), (40, 300)])
def test_pca_equals_scikit_learns_and_applies_to_new_rows(n, d):
    from sklearn.decomposition import PCA

    X = naive.blobs(n, d)[0]
    result = daskval.compare(X, 3, "kmeans", pca=2)
    expected = metrics.silhouette_score(PCA(2, svd_solver="full").fit_transform(X), result.labels())
    assert result.best.silhouette == pytest.approx(expected, abs=1e-8)
    assert (result.predict(X[::-7]) == result.labels()[::-7]).all()


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (np.empty((0, 2)), {}, "no rows"),
        (THREE, {"k": 1}, "k must be a whole number of 2"),
        (THREE, {"k": 2.5}, "k must be"),
        (THREE, {"k": []}, "k is empty"),
        (THREE, {"k": range(2, 10**9)}, "above the limit"),
        (THREE, {"algorithms": ["wald"]}, "Unknown algorithm 'wald'"),
        (THREE, {"metric": "euclid"}, "Unknown metric"),
        (THREE, {"criterion": "best"}, "Unknown criterion"),
        (THREE, {"precision": 0}, "precision"),
        (THREE, {"pca": 3}, "Lower pca"),
        (THREE, {"truth": [0, 1]}, "2 labels"),
        (np.arange(2000.0), {"truth": np.arange(2000)}, "more than 1,000 distinct labels"),
        (pd.DataFrame(THREE, columns=["x", "y"]), {"columns": ["z"]}, "'z'"),
        (np.vstack([THREE, [np.inf, 0]]), {}, "infinite"),
    ],
)
def test_bad_input_is_refused_before_any_fit(data, keywords, message):
    fits = []
    spy = Algorithm("spy", lambda *arguments: fits.append(arguments))
    with pytest.raises(ValueError, match=message):
        daskval.compare(data, **{"algorithms": spy} | keywords)
    assert not fits


@pytest.mark.parametrize("labels", [[np.zeros(6), np.ones(6)], {"x": None}, {"x": [[0], [1]] * 3}])
def test_malformed_labellings_get_a_remedy(labels):
    with pytest.raises(ValueError, match="Pass several labellings as"):
        daskval.evaluate(np.arange(6.0), labels)


def test_labellings_are_found_by_their_own_keys():
    assert daskval.evaluate(np.arange(6.0), {0.5: [1, 1, 1, 2, 2, 2]}).labels(0.5).tolist() == [1, 1, 1, 2, 2, 2]


def test_one_record_can_be_predicted():
    table = {"a": [0.0, 1, 2, 10, 11, 13], "b": [0.0, 1, 0, 5, 6, 5]}
    result = daskval.compare(table, 2, "ward")
    assert result.predict({"b": 5, "a": 12}).tolist() == [result.labels()[-1]]
    assert "2 columns (a, b)" in str(result)
