"""Each algorithm's fits alone, at k = 2..10, beside its fastest peer."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import fastcluster
import kmedoids
import numpy as np
from harness import CORES, KS, blobs, comparison, fastest, in_r, timed
from scipy.cluster.hierarchy import linkage
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances

from daskval.algorithms import ALGORITHMS
from daskval.algorithms.base import fit_each_k
from daskval.metrics import Metric
from daskval.points import Points

LINKAGES = ("single", "complete", "average", "median", "centroid", "ward")
R_LIMIT = 62


def fit(name, X):
    """As a sweep would: one task for shared work, else one per k."""
    algorithm, points = ALGORITHMS[name], Points(X, np.arange(len(X)), np.ones(len(X)), Metric("euclidean"), True)
    if algorithm.prepare:
        return fit_each_k(algorithm, points, KS, 0)
    with ThreadPoolExecutor(CORES) as pool:
        return [models[0] for models in pool.map(lambda k: fit_each_k(algorithm, points, [k], 0), KS)]


def _objective(name, peer, ours, theirs, target, mine, others):
    ratio = np.mean(np.divide(mine, others))
    return comparison(f"{name} fits, 8,000 x 16", peer, ours, theirs, target, f"objective x {ratio:.4f}", ratio < 1.002)


def comparisons():
    X = blobs(8000, 16)[0]
    ours = {
        name: timed(partial(fit, name, X), warm=True)
        for name in (*LINKAGES, "kmeans", "pam", "clara", "diana", "fanny")
    }
    for name in LINKAGES:
        peers = {"fastcluster": partial(fastcluster.linkage, X, name), "SciPy": partial(linkage, X, name)}
        if name not in ("complete", "average"):
            peers["fastcluster, vector"] = partial(fastcluster.linkage_vector, X, name)
        peer, theirs = fastest(peers)
        heights = ours[name].value[0].details["tree"]["heights"]
        gap = np.abs(heights / theirs.value[-len(heights) :, 2] - 1).max()
        yield comparison(
            f"{name} fits, 8,000 x 16", peer, ours[name], theirs, 1, f"heights differ by {gap:.0e}", gap < 1e-9
        )

    theirs = timed(lambda: [KMeans(k, n_init=17, random_state=0).fit(X).inertia_ for k in KS], 2)
    mine = [model.details["restart_distortions"].min() for model in ours["kmeans"].value]
    yield _objective("kmeans", "scikit-learn", ours["kmeans"], theirs, 2, mine, theirs.value)

    def medoids(dtype, cores):
        distances = pairwise_distances(X.astype(dtype))
        return [kmedoids.fasterpam(distances, k, random_state=0, n_cpu=cores).loss / len(X) for k in KS]

    theirs = fastest(
        {(dtype, cores): partial(medoids, dtype, cores) for dtype in ("f4", "f8") for cores in {1, CORES}}
    )[1]
    mine = [model.details["objective"] for model in ours["pam"].value]
    yield _objective("pam", "kmedoids (FasterPAM)", ours["pam"], theirs, 1, mine, theirs.value)

    theirs = in_r("clara", X)
    mine = [ours["clara"].value[int(k) - 2].details["objective"] for _, k, _ in theirs.value]
    yield _objective("clara", "R cluster", ours["clara"], theirs, 2, mine, [float(line[2]) for line in theirs.value])

    for name in ("diana", "fanny"):  # The sweep at 2,000 rows checks that their answers agree.
        theirs = in_r(name, X, R_LIMIT)
        peer = "R cluster" if theirs.value else "R cluster, stopped unfinished"
        yield comparison(f"{name} fits, 8,000 x 16", peer, ours[name], theirs, 2, "see the sweep against R", True)
