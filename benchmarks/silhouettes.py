"""Silhouettes of given labels, beside scikit-learn and the two specialised packages."""

from functools import partial

import numpy as np
from harness import CORES, blobs, comparison, fastest, timed
from sklearn.metrics import silhouette_score

import daskval


def _equal(work, peer, ours, theirs, target):
    gap = np.abs(np.subtract(ours.value, theirs.value)).max()
    return comparison(work, peer, ours, theirs, target, f"differ by {gap:.0e}", gap < 1e-9)


def _one_exact(n, d, target):
    X, labels = blobs(n, d)
    ours = timed(lambda: daskval.silhouette_score(X, labels), warm=True)
    peers = {"scikit-learn": partial(silhouette_score, X, labels)}
    peer, theirs = fastest(peers | {"scikit-learn, n_jobs": partial(silhouette_score, X, labels, n_jobs=CORES)}, 1)
    return _equal(f"One exact silhouette, {n:,} x {d}", peer, ours, theirs, target)


def _many_exact():
    X = blobs(20_000, 16)[0]
    result = daskval.compare(X)
    labellings = {
        f"{row.algorithm} {row.k}": result.labels(row.algorithm, row.k) for row in result.ranking.itertuples()
    }
    ours = timed(lambda: daskval.evaluate(X, labellings).ranking.set_index("algorithm")["silhouette"], warm=True)
    ours.value = ours.value[list(labellings)].to_numpy()
    theirs = timed(lambda: [silhouette_score(X, labels) for labels in labellings.values()], 1)
    return _equal("A sweep's 99 labellings, 20,000 x 16", "a loop over scikit-learn", ours, theirs, 500)


def _estimated():
    """The peer's error is far larger than ours even at this effort, so the ratio at equal error is higher still."""
    from silhouette_scalable import compute_global

    X, labels = blobs(2_000_000, 16, box=3)
    labels = labels.astype(np.int32)
    truth = daskval.silhouette_score(X, labels, exact=False, precision=1e-4, random_state=99)

    def trial(estimate):
        runs = [timed(partial(estimate, seed), 1) for seed in range(4)]
        return min(runs, key=lambda run: run.seconds), np.sqrt(np.mean([(run.value - truth) ** 2 for run in runs]))

    ours, our_error = trial(lambda seed: daskval.silhouette_score(X, labels, exact=False, random_state=seed))
    peer = partial(compute_global, X, labels, m=40_000, t=1024, threads=CORES)
    theirs, error = trial(lambda seed: peer(seed=seed)["global_silhouette"])
    work, agreement = "One estimated silhouette, 2M x 16", f"r.m.s. error {our_error:.1e} against {error:.1e}"
    return comparison(work, "silhouette-scalable (m=40,000, t=1,024)", ours, theirs, 10, agreement, our_error <= error)


def _manhattan():
    from manhattan_silhouette import silhouette_score_manhattan

    X, labels = blobs(1_000_000, 8)
    ours = timed(lambda: daskval.silhouette_score(X, labels, metric="manhattan"), warm=True)
    ways = {way: partial(silhouette_score_manhattan, X, labels, compute_by_cluster=way) for way in (True, False)}
    return _equal("Exact Manhattan silhouette, 1M x 8", "manhattan-silhouette", ours, fastest(ways, 3)[1], 2)


def comparisons():
    for n, d, target in ((20_000, 2, 15), (20_000, 16, 15), (50_000, 16, 15), (20_000, 128, 5)):
        yield _one_exact(n, d, target)
    yield _many_exact()
    yield _estimated()
    yield _manhattan()
