"""What the criteria choose."""

import numpy as np
import pandas as pd
import pytest
from naive import blobs
from sklearn.datasets import make_circles

import daskval
from daskval.criteria import CRITERIA

INTERNAL = ["distortion", "bic", "gap", "chance_fit", "eigengap", "calinski_harabasz", "davies_bouldin", "dunn"]


@pytest.mark.parametrize(("d", "k"), [(2, 2), (3, 4), (20, 6)])
def test_every_vote_finds_clear_blobs(d, k):
    centres = 15 * np.vstack([np.zeros(d), np.eye(d)])[:k]
    X = np.repeat(centres, 80, axis=0) + np.random.default_rng(0).normal(size=(80 * k, d))
    result = daskval.compare(X, range(2, 9), ["kmeans", "ward"], extra_criteria=INTERNAL)
    assert result.votes.loc[INTERNAL, "k"].to_dict() == dict.fromkeys(INTERNAL, k)
    assert all(name in result.summary() for name in INTERNAL)


def test_distortion_means_the_elbow_when_k_starts_high():
    X = np.repeat(20 * np.indices((5, 6)).reshape(2, -1).T, 20, axis=0) + np.random.default_rng(0).normal(size=(600, 2))
    result = daskval.compare(X, range(25, 36), "ward", criterion="distortion")
    assert result.best["k"] == 30
    assert result.ranking["distortion"].idxmin() != 0


def test_eigengap_counts_rings():
    X = make_circles(600, noise=0.04, factor=0.4, random_state=0)[0]
    assert daskval.compare(X * 1e6, algorithms="spectral", criterion="eigengap").best["k"] == 2


def test_eigengap_abstains_if_the_graph_has_more_parts_than_any_k():
    result = daskval.compare(blobs(400, centres=6, spread=100)[0], [2, 3], "ward", extra_criteria="eigengap")
    assert "eigengap" not in result.votes.index
    assert any("eigengap cannot choose" in note for note in result.notes)


def test_gap_takes_the_first_k_within_a_standard_error_of_the_next():
    table = pd.DataFrame({"algorithm": "a", "n_clusters": [5, 4, 3, 2], "gap": [2.0, 1.05, 1.0, 0.5], "gap_se": 0.1})
    table["silhouette"] = [0.9, 0.8, 0.1, 0.7]
    assert table["n_clusters"][CRITERIA["gap"].merits(table).argmax()] == 3


def test_gap_says_when_one_cluster_is_enough():
    X = np.random.default_rng(0).normal(size=(300, 3))
    assert any("one cluster" in note for note in daskval.compare(X, [2, 3, 4], "kmeans", criterion="gap").notes)


def test_gap_on_small_references_stays_on_the_scale_of_the_data():
    X = np.random.default_rng(0).random((20_000, 3)) * [1, 2, 4]
    assert abs(daskval.compare(X, [2, 4], "kmeans", criterion="gap").ranking["gap"]).max() < 0.05


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_a_tiny_cluster_cannot_win_by_having_no_variance(criterion):
    X, labels = blobs(300)
    X[1:3], labels[1:3] = X[0], labels[0]
    tiny = {f"{size} rows": np.where(np.arange(300) < size, 3, labels) for size in (1, 2, 3)}
    assert daskval.evaluate(X, tiny | {"true": labels}, criterion=criterion).best["algorithm"] == "true"


def test_bic_is_not_drawn_to_a_flag_or_upset_by_a_constant():
    X, labels = blobs(600)
    flag = np.random.default_rng(1).random(600) < 0.3
    splits = {"true": labels, "flag": flag, "both": 2 * labels + flag}
    result = daskval.evaluate(
        np.column_stack([X, flag, np.full(600, 0.1)]), splits, criterion="bic", metric="euclidean"
    )
    assert result.best["algorithm"] == "true"
    assert np.isfinite(result.ranking["bic"]).all()


def test_calling_rows_noise_does_not_win():
    X, labels = blobs(600, spread=4)
    centres = np.array([X[labels == c].mean(axis=0) for c in range(3)])
    cores = np.where(np.linalg.norm(X - centres[labels], axis=1) < 1.2, labels, -1)
    result = daskval.evaluate(X, {"cores": cores, "true": labels}, truth=labels, extra_criteria=["dunn", "gap"])
    assert set(result.votes["algorithm"]) == {"true"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "best"}, "Unknown criterion"),
        ({"criterion": "adjusted_rand"}, "truth"),
        ({"extra_criteria": ["gap"], "metric": "hamming"}, "not defined under"),
    ],
)
def test_an_impossible_criterion_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        daskval.compare(blobs(30)[0], **options)
