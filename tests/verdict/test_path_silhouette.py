import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import cdist, squareform
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score, silhouette_samples

import daskval


def path_distances(X, metric="euclidean"):
    distances = cdist(X, X, metric)
    core = np.sort(distances, axis=1)[:, 5]
    reach = np.maximum(distances, np.maximum.outer(core, core))
    return squareform(cophenet(linkage(squareform(reach, checks=False), "single")))


@pytest.mark.parametrize(
    ("metric", "n"), [("euclidean", 150), ("cityblock", 150), ("cosine", 150), ("euclidean", 2100)]
)
def test_equals_the_silhouette_of_the_full_matrix_of_path_distances(metric, n):
    X = np.random.default_rng(0).standard_t(4, (n, 3))
    result = daskval.compare(X, [2, 7], ["single", "complete"], metric=metric, criterion="path_silhouette")
    paths = path_distances(X, metric)
    for row in result.ranking.itertuples():
        widths = silhouette_samples(paths, result.labels(row.algorithm, row.k), metric="precomputed")
        assert row.path_silhouette == pytest.approx(widths.mean(), abs=1e-9)


def test_noise_scores_zero_but_still_carries_paths():
    X = np.random.default_rng(1).normal(size=(200, 2))
    labels = np.where(np.abs(X[:, 0]) < 0.3, -1, X[:, 0] > 0)
    kept = labels >= 0
    widths = silhouette_samples(path_distances(X)[kept][:, kept], labels[kept], metric="precomputed")
    assert daskval.evaluate(X, {"mine": labels}).best["path_silhouette"] == pytest.approx(widths.sum() / 200)


def test_finds_rings_on_the_anchors_of_large_data():
    X, y = make_circles(110_000, noise=0.02, factor=0.4, random_state=0)
    result = daskval.compare(X, [2, 3], ["genie", "ward"], criterion="path_silhouette", precision=0.02)
    assert adjusted_rand_score(y, np.asarray(result.labels())) > 0.99
    assert any("Path silhouettes" in note and "anchors" in note for note in result.notes)
