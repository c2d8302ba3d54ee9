import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

import daskval
from daskval.algorithms import ALGORITHMS
from daskval.algorithms.base import labels_on
from daskval.metrics import Metric
from daskval.points import Points


def naive_genie(X, weights, k):
    tree = minimum_spanning_tree(cdist(X, X)).tocoo()
    edges, labels = [(a, b) for _, a, b in sorted(zip(tree.data, tree.row, tree.col, strict=True))], np.arange(len(X))
    while len(edges) >= k:
        sizes = np.bincount(labels, weights)
        live = sizes[sizes > 0]
        gini = np.abs(live[:, None] - live).sum() / 2 / ((len(live) - 1) * live.sum())
        edge = next(each for each in edges if gini <= 0.3 or sizes[labels[list(each)]].min() == live.min())
        edges.remove(edge)
        labels[labels == labels[edge[1]]] = labels[edge[0]]
    return labels


@pytest.mark.parametrize("seed", range(6))
def test_genie_follows_its_definition(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.standard_t(3, (121, 2)), rng.uniform(1, 9, 121) if seed % 2 else np.ones(121)
    found = labels_on(ALGORITHMS["genie"], Points(X, np.arange(121), weights, Metric("euclidean")), [2, 5, 9], 0)
    for k, labels in zip([2, 5, 9], found, strict=True):
        assert adjusted_rand_score(labels, naive_genie(X, weights, k)) == 1


@pytest.mark.parametrize("algorithm", ["genie", "runt"])
def test_noise_that_defeats_single_linkage_leaves_the_moons(algorithm):
    X, y = make_moons(800, noise=0.05, random_state=0)
    result = daskval.compare(np.vstack([X, np.random.default_rng(0).uniform(-3, 4, (60, 2))]), 2, ["single", algorithm])
    assert adjusted_rand_score(y, result.labels("single")[:800]) < 0.1
    assert adjusted_rand_score(y, result.labels(algorithm)[:800]) > 0.98


@pytest.mark.parametrize("algorithm", ["genie", "runt"])
def test_equal_rows_stay_together(algorithm):
    pattern = np.repeat(np.arange(6), [300, 100, 20, 3, 2, 1])
    result = daskval.compare(np.random.default_rng(0).random((6, 3))[pattern], 6, algorithm)
    assert adjusted_rand_score(pattern, result.labels()) == 1
