import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs

import daskval
from daskval.algorithms import ALGORITHMS

ESTIMATORS = [KMeans(n_init=1), AgglomerativeClustering(), DBSCAN(eps=0.35)]


def table(n_rows):
    rows = make_blobs(n_rows, 3, centers=4, cluster_std=2.5, random_state=1)[0]
    return pd.DataFrame(rows * [1, 100, 0.01] + [0, 1e4, 0], columns=["a", "b", "c"])


def assert_predicts_its_labels(result, subset, positions, folder, metric=None):
    result.save(folder)
    loaded = daskval.load(folder, metric)
    assert "failed" not in set(result.ranking["status"])
    for key in zip(result.ranking["algorithm"], result.ranking["k"], strict=True):
        expected = np.asarray(result.labels(*key))[positions]
        assert_array_equal(result.predict(subset, *key), expected, err_msg=str(key))
        assert_array_equal(loaded.predict(subset, *key), expected, err_msg=f"{key}, loaded")


@pytest.mark.parametrize("fit_rows", [None, 150])
def test_every_algorithm_repeats_its_labels_on_shuffled_rows(fit_rows, tmp_path):
    frame = table(500)
    result = daskval.compare(frame, [2, 5], [*ALGORITHMS, *ESTIMATORS], fit_rows=fit_rows)
    subset = frame.sample(200, random_state=0)
    assert_predicts_its_labels(result, subset[["c", "a", "b"]].assign(other=1), subset.index, tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        *({"metric": name} for name in ("manhattan", "cosine", "correlation", "mahalanobis", "gower", "canberra")),
        {"metric": "minkowski", "p": 3},
        {"metric": lambda a, b: np.abs(a - b).max()},
        {"missing": "impute", "pca": 2},
    ],
)
def test_metrics_gaps_and_projections(options, tmp_path):
    frame = table(150)
    frame.loc[::30, "b"] = np.nan
    result, subset = daskval.compare(frame, 4, ["average", "pam", "clara"], **options), frame.sample(90, random_state=0)
    function = options["metric"] if callable(options.get("metric")) else None
    assert_predicts_its_labels(result, subset, subset.index, tmp_path, function)


def test_large_data_and_files_out_of_core(tmp_path):
    frame = table(110_000).astype(np.float32)
    result, subset = daskval.compare(frame, 4, ["kmeans", "ward", "clara"]), frame.sample(5000, random_state=0)
    assert_predicts_its_labels(result, subset, subset.index, tmp_path / "saved")
    subset[["b", "c", "a"]].to_parquet(tmp_path / "new.parquet", row_group_size=700)
    loaded = daskval.load(tmp_path / "saved")
    lazy = loaded.predict(tmp_path / "new.parquet")
    assert isinstance(lazy, da.Array)
    assert_array_equal(lazy.compute(), result.labels()[subset.index])
    with pytest.raises(ValueError, match="Pass the data to predict"):
        loaded.labels()


def test_precomputed_takes_distances_to_the_training_rows(tmp_path):
    rows, positions = make_blobs(120, random_state=0)[0], np.random.default_rng(0).permutation(120)[:50]
    result = daskval.compare(cdist(rows, rows), 3, metric="precomputed")
    assert_predicts_its_labels(result, cdist(rows[positions] + 1e-6, rows), positions, tmp_path)
    with pytest.raises(ValueError, match="120"):
        result.predict(rows)


def test_refusals(tmp_path):
    frame = table(40)
    with pytest.raises(ValueError, match="no column 'b'"):
        daskval.compare(frame, 2, "ward").predict(frame.drop(columns="b"))
    daskval.evaluate(frame, {"mine": np.arange(40) % 2}).save(tmp_path)
    with pytest.raises(ValueError, match="made elsewhere"):
        daskval.load(tmp_path).predict(frame)
