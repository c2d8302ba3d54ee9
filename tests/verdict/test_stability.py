import dask
import numpy as np
import pytest
from sklearn.datasets import load_iris, make_blobs

import daskval

# fpc 2.2.10: clusterboot(iris, B=1000, clustermethod=hclustCBI, scaling=FALSE, seed=1)$bootmean, largest first.
CLUSTERBOOT = {
    ("ward", 3): [0.847, 1, 0.833],
    ("ward", 5): [0.970, 0.857, 0.883, 0.869, 0.898],
    ("average", 3): [0.781, 0.999, 0.551],
    ("complete", 4): [0.789, 0.998, 0.803, 0.749],
}


def per_cluster(result):
    return {(algorithm, k): values for algorithm, k, values in result.findings["stability"]}


def test_agrees_with_clusterboot_within_resampling_error():
    result = daskval.compare(load_iris().data, [3, 4, 5], ["ward", "average", "complete"], criterion="stability")
    column = result.ranking.set_index(["algorithm", "k"])["stability"]
    assert column.notna().all() and column.is_monotonic_decreasing
    for key, expected in CLUSTERBOOT.items():
        assert per_cluster(result)[key] == pytest.approx(expected, abs=0.07)
        assert column[key] == pytest.approx(per_cluster(result)[key].mean())


def test_measures_the_leaders_unless_all_are_asked_for():
    X = make_blobs(150, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)[0]
    leaders, everyone = (
        daskval.compare(X, algorithms=["ward", "pam"], extra_criteria=[name]).ranking["stability"]
        for name in ("stability", "stability_all")
    )
    assert leaders[0] == 1 and leaders[:5].notna().all() and leaders.isna().any()
    assert everyone.notna().all() and everyone.min() < 0.8
    assert leaders.dropna().equals(everyone[leaders.notna()])


def test_does_not_depend_on_the_workers():
    def run(workers):
        with dask.config.set(num_workers=workers):
            return daskval.compare(load_iris().data, [4], ["kmeans"], criterion="stability").ranking

    assert run(1).equals(run(3))


def test_a_resample_too_small_for_k_counts_as_dissolved():
    result = daskval.compare(np.random.default_rng(0).random((9, 2)), [2, 8], "pam", criterion="stability")
    assert per_cluster(result)["pam", 8].max() < 0.1 < per_cluster(result)["pam", 2].min()


def test_given_labels_have_none():
    result = daskval.evaluate(*load_iris(return_X_y=True), extra_criteria=["stability"])
    assert np.isnan(result.best["stability"]) and any("Stability was not measured" in note for note in result.notes)
