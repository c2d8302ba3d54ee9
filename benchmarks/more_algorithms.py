"""gmm, spectral and som at k = 2..10 beside loops over their peers, and what the cheap criteria add to a sweep.

daskval's time is that of a whole `compare`, silhouettes included. The peers only fit.
"""

import time
import warnings
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
from harness import CORES, KS, Timed, blobs, comparison, timed
from minisom import MiniSom
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin_min
from sklearn.mixture import GaussianMixture

import daskval
from daskval.algorithms.laplacian import NEIGHBOURS
from daskval.criteria import CRITERIA
from daskval.kernels.moments import Moments

CHEAP = ("distortion", "aic", "bic", "twostep_aic", "twostep_bic", "calinski_harabasz", "davies_bouldin")


def _ours(name, X):
    return timed(partial(daskval.compare, X, KS, name, progress=False), warm=True)


def _recovery(result, peer_labels, truth):
    """Adjusted Rand indices at the true k: ours, and the peer's."""
    k = truth.max() + 1
    return adjusted_rand_score(truth, result.labels(k=k)), adjusted_rand_score(truth, peer_labels[KS.index(k)])


def gmm(title, X):
    ours = _ours("gmm", X)
    theirs = timed(lambda: [GaussianMixture(k, random_state=0).fit(X) for k in KS], 2)
    gain = np.mean([ours.value.details(k=k)["log_likelihood"] - theirs.value[KS.index(k)].score(X) for k in KS])
    agreement = f"log-likelihood per row {gain:+.4f}"
    return comparison(f"gmm, {title}", "scikit-learn", ours, theirs, 2, agreement, gain > -0.002)


def spectral(title, X, truth):
    """On the peer's sparse graph, with as many neighbours and the faster of its two built-in solvers."""

    def loop(solver):
        settings = {"affinity": "nearest_neighbors", "n_neighbors": NEIGHBOURS, "eigen_solver": solver}
        with warnings.catch_warnings(action="ignore"):  # It warns of graphs that are not connected.
            return [SpectralClustering(k, random_state=0, **settings).fit_predict(X) for k in KS]

    ours = _ours("spectral", X)
    runs = {solver: timed(partial(loop, solver), 1) for solver in ("arpack", "lobpcg")}
    solver = min(runs, key=lambda solver: runs[solver].seconds)
    mine, others = _recovery(ours.value, runs[solver].value, truth)
    agreement = f"adjusted Rand {mine:.3f} / {others:.3f}"
    return comparison(
        f"spectral, {title}", f"scikit-learn, {solver}", ours, runs[solver], 2, agreement, mine > others - 0.02
    )


def som(title, X, truth):
    """The peer also trains one map for all k: online, for the fewest rows that bring it within 2% of our error."""
    ours = _ours("som", X)
    details = ours.value.details()

    def loop(steps):
        peer = MiniSom(*details["units"].shape, random_seed=0)
        peer.random_weights_init(X)
        peer.train_random(X, steps)
        best, distance = pairwise_distances_argmin_min(X, units := peer.get_weights().reshape(-1, X.shape[1]))
        used, best = np.unique(best, return_inverse=True)
        return cut_tree(linkage(units[used], "ward"), list(KS))[best].T, distance.mean()

    for steps in 2500 * 2 ** np.arange(7):
        theirs = timed(partial(loop, steps), 1)
        if (error := details["quantisation_error"] / theirs.value[1]) > 0.98:
            break
    mine, others = _recovery(ours.value, theirs.value[0], truth)
    agreement = f"quantisation error x {error:.3f}, adjusted Rand {mine:.3f} / {others:.3f}"
    agrees = error < 1.02 and mine > others - 0.02
    return comparison(f"som, {title}", f"MiniSom, {steps:,} steps", ours, theirs, 2, agreement, agrees)


def cheap_criteria():
    """The target of 10x says that they add at most 10%. The sums that they need count too."""
    X, spent = blobs(10_000_000, 16, dtype=np.float32)[0], []

    def clocked(work, threads, *arguments):
        began = time.perf_counter()
        value = work(*arguments)
        spent.append((time.perf_counter() - began) / threads)
        return value

    daskval.compare(X[:200_000], progress=False)
    watched = {name: replace(CRITERIA[name], measure=partial(clocked, CRITERIA[name].measure, 1)) for name in CHEAP}
    with patch.dict(CRITERIA, watched), patch.object(Moments, "of_each", partial(clocked, Moments.of_each, CORES)):
        rest = timed(partial(daskval.compare, X, progress=False), 1).seconds - sum(spent)
    share = f"they add {sum(spent) / rest:.1%}"
    return comparison(
        "Cheap criteria, 10M x 16", "the rest of the sweep", Timed(sum(spent)), Timed(rest), 10, share, True
    )


def comparisons() -> list[dict]:
    apart, touching = ("20,000 x 16, apart", *blobs(20_000, 16)), ("20,000 x 16, touching", *blobs(20_000, 16, box=2))
    return [
        gmm(*apart[:2]),
        gmm(*touching[:2]),
        spectral("5,000 x 16, touching", *blobs(5000, 16, box=2)),
        spectral("10,000 x 2, moons", *make_moons(10_000, noise=0.08, random_state=0)),
        som(*apart),
        som(*touching),
        cheap_criteria(),
    ]
