"""How far estimates can be trusted: interval coverage, the cost of anchors, and a rare distant group.

python benchmarks/estimates.py [--trials 1000]
"""

import argparse

import numpy as np
import pandas as pd
from harness import blobs
from sklearn.cluster import KMeans

import daskval

KINDS = ("blobs", "uniform", "log-normal", "a 12-row cluster", "sorted by group")
SEEDS_PER_SET = 20


def labelled(kind, seed, n=120_000):
    rng = np.random.default_rng(seed)
    d, k = int(rng.choice([2, 5, 16])), int(rng.integers(2, 9))
    X, labels = blobs(n, d, k, seed, np.float32, box=4)
    if kind in ("uniform", "log-normal"):
        X = (rng.random((n, d)) if kind == "uniform" else rng.lognormal(0, 1.5, (n, d))).astype(np.float32)
        labels = KMeans(k, random_state=seed).fit(X[:20_000]).predict(X)
    elif kind == "a 12-row cluster":
        X[:12], labels[:12] = rng.normal(rng.uniform(-6, 6, d), 0.5, (12, d)), k
    elif kind == "sorted by group":
        X, labels = X[np.argsort(labels)], np.sort(labels)
    return X, labels


def coverage(trials):
    rows = []
    for number in range(trials // SEEDS_PER_SET):
        kind = KINDS[number % len(KINDS)]
        X, labels = labelled(kind, number)
        widths = pd.Series(daskval.silhouette_samples(X, labels))
        by_cluster = widths.groupby(labels).mean()
        for seed in range(SEEDS_PER_SET):
            candidate = daskval.evaluate(X, {"given": labels}, random_state=seed).candidate()
            score = candidate.measured.score
            inside = np.abs(score.clusters - by_cluster[list(candidate.names)]) <= score.cluster_margins + 1e-6
            rows.append((kind, abs(score.overall - widths.mean()) <= score.margin + 1e-7, inside.mean(), score.margin))
    table = pd.DataFrame(rows, columns=["data", "covered", "clusters covered", "widest half-width"])
    summary = {"covered": "mean", "clusters covered": "mean", "widest half-width": "max"}
    return pd.concat([table, table.assign(data="all")]).groupby("data", sort=False).agg(summary)


def anchor_shifts():
    """Per algorithm, how far its best silhouette moves when 2,048 anchors stand for 20,000 rows."""
    shifts = {}
    for name, d, box in (("separated, 16 columns", 16, 10), ("overlapping, 16 columns", 16, 2), ("2 columns", 2, 10)):
        X = blobs(20_000, d, box=box)[0]
        exact, anchored = (daskval.compare(X, fit_rows=rows).ranking for rows in (20_000, 2048))
        best = [each.groupby("algorithm")["silhouette"].first() for each in (exact, anchored)]
        shifts[name] = pd.concat(
            [best[1] - best[0], pd.Series({"winner": anchored.silhouette[0] - exact.silhouette[0]})]
        )
    return pd.DataFrame(shifts).round(3)


def rare_group():
    X = blobs(2_000_000, 16, 3)[0]
    X[:200] = np.random.default_rng(1).normal(60, 1, (200, 16))
    result = daskval.compare(X, algorithms=["single", "kmeans"])
    return result.ranking[result.ranking["smallest_cluster"] == 200].groupby("algorithm")["k"].apply(sorted)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    print(coverage(parser.parse_args().trials).round(4), flush=True)
    print(anchor_shifts(), flush=True)
    print("k at which a distant group of 200 in 2M rows is a cluster:", rare_group(), sep="\n")
