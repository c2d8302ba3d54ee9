"""Whole sweeps with their scores, beside what an expert would put together."""

import dask.array as da
import fastcluster
import kmedoids
import numpy as np
from fits import LINKAGES
from harness import CORES, KS, blobs, comparison, in_r, timed
from scipy.cluster.hierarchy import fcluster
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances

import daskval


def _scores(X, algorithms=None, column="silhouette"):
    return daskval.compare(X, KS, algorithms).ranking.set_index(["algorithm", "k"])[column]


def _same_scores(work, peer, ours, theirs, target):
    """Algorithms that draw random numbers may differ; the winner's score may not."""
    gaps = np.array([abs(ours.value[key] - value) for key, value in theirs.value.items()])
    agrees = abs(ours.value.max() - np.nanmax(list(theirs.value.values()))) < 1e-9 and (gaps < 1e-8).mean() > 0.7
    return comparison(
        work, peer, ours, theirs, target, f"same best; {(gaps < 1e-8).sum()} of {len(gaps)} equal", agrees
    )


def _against_r():
    X = blobs(2000, 16)[0]
    ours, theirs = timed(lambda: _scores(X), 5, warm=True), in_r("sweep", X)
    theirs.value = {(name, int(k)): float(value) for name, k, value in theirs.value}
    return _same_scores("Eleven algorithms with scores, 2,000 x 16", "R cluster", ours, theirs, 30)


def _python_stack(X):
    distances = pairwise_distances(X)
    condensed, labels = squareform(distances, checks=False), {}
    for name in LINKAGES:
        tree = fastcluster.linkage(condensed, name)
        tree[:, 2] = np.arange(len(tree))  # Cut by merge order.
        labels |= {(name, k): fcluster(tree, k, "maxclust") for k in KS}
    for k in KS:
        labels["kmeans", k] = KMeans(k, n_init=17, random_state=0).fit_predict(X)
        labels["pam", k] = kmedoids.fasterpam(distances, k, random_state=0).labels
    return {key: kmedoids.silhouette(distances, each.astype(np.uint64), n_cpu=CORES)[0] for key, each in labels.items()}


def _against_python(n, target):
    X = blobs(n, 16)[0]
    ours, theirs = (
        timed(lambda: _scores(X, [*LINKAGES, "kmeans", "pam"]), warm=True),
        timed(lambda: _python_stack(X), 2),
    )
    work = f"Six linkages, k-means and PAM with scores, {n:,} x 16"
    return _same_scores(work, "fastcluster + kmedoids + scikit-learn", ours, theirs, target)


def _distortions(work, peer, ours, theirs, target):
    worst = max(ours.value["kmeans", k] / distortion for k, distortion in zip(KS, theirs.value, strict=True))
    return comparison(work, peer, ours, theirs, target, f"distortion at most x {worst:.4f}", worst <= 1.005)


def _against_dask_ml():
    from dask_ml.cluster import KMeans as DaskKMeans

    X = blobs(2_000_000, 16)[0]
    array = da.from_array(X, (len(X) // (2 * CORES), 16)).persist()
    ours = timed(lambda: _scores(array, "kmeans", "distortion"), warm=True)
    theirs = timed(lambda: [DaskKMeans(k, random_state=0).fit(array).cluster_centers_ for k in KS], 1)
    theirs.value = [(pairwise_distances(X, centres).min(axis=1) ** 2).sum() for centres in theirs.value]
    return _distortions("k-means sweep with scores, 2M x 16", "dask-ml's fits alone", ours, theirs, 20)


def _against_single_starts(dtype):
    X = blobs(10_000_000, 16, dtype=dtype)[0]
    ours = timed(lambda: _scores(X, column="distortion"), 2)
    theirs = timed(lambda: [KMeans(k, n_init=1, random_state=0).fit(X).labels_ for k in KS], 1)
    # scikit-learn's own inertia_ loses digits in float32.
    theirs.value = [
        sum(X[labels == c].var(axis=0, dtype=float).sum() * (labels == c).sum() for c in range(k))
        for k, labels in zip(KS, theirs.value, strict=True)
    ]
    work = f"All 99 candidates with scores, 10M x 16 {np.dtype(dtype)}"
    return _distortions(work, "scikit-learn's nine single-start k-means", ours, theirs, 1.5)


def comparisons():
    yield _against_r()
    yield _against_python(2000, 3)
    yield _against_python(8000, 5)
    yield _against_dask_ml()
    yield _against_single_starts(np.float64)
    yield _against_single_starts(np.float32)
