"""How good is the winner, and how often is the verdict on structure right?

python benchmarks/choice.py winner [--folder DIR] [--seeds 10]
python benchmarks/choice.py blobs [--trials 100]
python benchmarks/choice.py structure [--trials 200]
python benchmarks/choice.py cost

DIR holds FAMILY/NAME.data.gz and FAMILY/NAME.labels*.gz, as in Gagolewski's benchmark suite. Label 0 marks noise.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import labelled_sets
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import daskval
from daskval.criteria import CRITERIA
from daskval.criteria.consensus import WEIGHTS, term

KS = range(2, 16)
MOST_ROWS = 2000
FIRST_SEED = 1000  # The shipped weights were fitted on lower seeds.
CUT_FLOORS = (0.003, 0.01, 0.03)
WIDTHS = (1, 2, 3, 5, 10, 20, 50, 100)


def sets_in(folder):
    for path in sorted(Path(folder).glob("*/*.data.gz")):
        found = (np.loadtxt(each, int) for each in sorted(path.parent.glob(path.name.replace(".data.", ".labels*."))))
        if (references := [y for y in found if y.max() in KS]) and len(references[0]) <= 10_000:
            X, rows = np.loadtxt(path, ndmin=2), slice(None)
            if len(X) > MOST_ROWS:
                rows = np.random.default_rng(0).choice(len(X), MOST_ROWS, replace=False)
            yield path.parent.name, X[rows], [y[rows] for y in references]


def generated_sets(seeds):
    for family in labelled_sets.FAMILIES:
        for seed in range(FIRST_SEED, FIRST_SEED + seeds):
            X, y = labelled_sets.generated(family, seed)
            yield family.__name__, X, [y]


def agreement(labels, references):
    return max(adjusted_rand_score(y[y > 0], labels[y > 0]) for y in references)


def judged(X, references, **options):
    """The candidates in the running, with their agreement with the reference groups."""
    result = daskval.compare(X, KS, criterion="consensus", **options)
    table = result.ranking[result.ranking["status"] == result.best["status"]].drop_duplicates("consensus")
    labels = map(result.labels, table["algorithm"], table["k"])
    return table.assign(agreement=[agreement(each, references) for each in labels])


def picked(table, scores):
    return table["agreement"].iloc[np.argmax(scores)]


def peers(X, references):
    scaled = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    mixture = min((GaussianMixture(k, random_state=0).fit(scaled) for k in KS), key=lambda each: each.bic(scaled))
    density = HDBSCAN(min_cluster_size=max(len(X) // 50, 5), copy=True).fit_predict(scaled)
    return {"hdbscan": agreement(density, references), "mixture bic": agreement(mixture.predict(scaled), references)}


def terms(table, floor):
    return np.column_stack([term(name, table[name].to_numpy(), floor) for name in WEIGHTS])


def fitted_rule(tables, shares):
    """The weights and the floor under which a soft choice of winner agrees most with the references."""

    def loss(weights, problems):
        value, slope = 2e-5 * weights @ weights, 4e-5 * weights
        for (measures, gains), share in zip(problems, shares, strict=True):
            chances = softmax(measures @ weights)
            value -= share * (expected := chances @ gains)
            slope -= share * (chances * (gains - expected)) @ measures
        return value, slope

    fits = []
    for floor in CUT_FLOORS:
        spread = np.vstack([(each := terms(table, floor)) - each.mean(axis=0) for table in tables]).std(axis=0)
        problems = [(terms(table, floor) / spread, table["agreement"].to_numpy()) for table in tables]
        fit = minimize(loss, np.zeros(len(WEIGHTS)), (problems,), "L-BFGS-B", jac=True)
        fits.append((fit.fun, fit.x / spread, floor))
    return min(fits, key=lambda fit: fit[0])[1:]


def left_out(tables, families, sources):
    """Each set's agreement under a rule fitted without its family. Each source has an equal say."""
    scores = np.empty(len(tables))
    for family in dict.fromkeys(families):
        others = sources[families != family]
        shares = 1 / others.map(others.value_counts()) / others.nunique()
        weights, floor = fitted_rule([tables[at] for at in others.index], shares)
        for at in np.flatnonzero(families == family):
            scores[at] = picked(tables[at], terms(tables[at], floor) @ weights)
    return scores


def winner(arguments):
    sources = {
        "folder": sets_in(arguments.folder) if arguments.folder else [],
        "generated": generated_sets(arguments.seeds),
    }
    rows, tables = [], []
    for source, sets in sources.items():
        for family, X, references in sets:
            tables.append(table := judged(X, references, algorithms="all", standardize=True))
            picks = {name: picked(table, table[name]) for name in ("silhouette", "path_silhouette", "consensus")}
            rows.append({"source": source, "family": family, **peers(X, references), **picks})
    scores = pd.DataFrame(rows)
    scores["family left out"] = left_out(tables, scores["family"], scores["source"])
    scores["hindsight"] = [table["agreement"].max() for table in tables]
    for keys in (["source", "family"], ["source"]):
        print(scores.groupby(keys, sort=False).mean(numeric_only=True).round(3).to_string(), end="\n\n")


def blobs(arguments):
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + arguments.trials):
        rng = np.random.default_rng(seed)
        k, width, unequal = rng.integers(2, 9), rng.choice(WIDTHS[1:]), bool(seed % 2)
        sizes = rng.integers(30, 400, k) if unequal else [150] * k
        gap, spreads = rng.choice([3, 4, 6, 12]), rng.uniform(0.6, 1.4, k) if unequal else 1
        X, y = make_blobs(
            sizes, centers=labelled_sets.centres(rng, k, width, gap), cluster_std=spreads, random_state=seed
        )
        table = judged(X, [y + 1], algorithms="all" if seed % 4 < 2 else None, standardize=seed % 8 < 4)
        picks = {name: picked(table, table[name]) for name in ("silhouette", "consensus")}
        rows.append({"columns": width, "gap": gap, "unequal": unequal, **picks})
    scores = pd.DataFrame(rows)
    for key in ("columns", "gap", "unequal"):
        print(scores.groupby(key)[["silhouette", "consensus"]].mean().round(3), end="\n\n")
    print(scores[["silhouette", "consensus"]].mean().round(3))


def structure(arguments):
    rng, rows = np.random.default_rng(FIRST_SEED), []
    for name in [*labelled_sets.STRUCTURELESS, "planted, 100 rows each", "planted, 100 to 600 rows each"]:
        for trial in range(arguments.trials):
            width, k = rng.choice(WIDTHS), rng.choice([2, 2, 3, 4, 6, 10])
            if name in labelled_sets.STRUCTURELESS:
                X = labelled_sets.STRUCTURELESS[name](rng, (rng.choice([30, 100, 200, 500, 1000, 3000]), width))
            else:
                X = labelled_sets.planted(
                    rng, [100, *rng.integers(100, 601 if "600" in name else 101, k - 1)], width, 4
                )
            result = daskval.compare(X, standardize=bool(trial % 2))
            rows.append({"data": name, "standardize": bool(trial % 2), "has_structure": result.has_structure})
    print(pd.DataFrame(rows).pivot_table("has_structure", "data", "standardize", sort=False, margins=True).round(3))


def cost(arguments):
    """The time inside the default verdict's criteria, as a share of the rest of the sweep."""
    spent = []

    def timed(measure):
        def run(evidence):
            start, columns = time.perf_counter(), measure(evidence)
            spent.append(time.perf_counter() - start)
            return columns

        return run

    for name in ("consensus", "path_silhouette", "same_partition", "structure"):
        CRITERIA[name] = replace(CRITERIA[name], measure=timed(CRITERIA[name].measure))
    sets = {"iris": load_iris().data}
    for n in (500, 2000, 8000, 20_000, 200_000):
        sets[f"{n:,} x 16, blobs"] = make_blobs(n, 16, centers=5, random_state=0)[0]
        sets[f"{n:,} x 16, uniform"] = np.random.default_rng(0).random((n, 16))
    for name, X in sets.items():
        runs = []
        for _ in range(5 if len(X) <= 2000 else 2):
            spent.clear()
            start = time.perf_counter()
            daskval.compare(X)
            runs.append((sum(spent), time.perf_counter() - start - sum(spent)))
        verdict, rest = np.min(runs, axis=0)
        print(f"{name:24} {verdict:.3f} s on {rest:.3f} s: {verdict / rest:.0%}", flush=True)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (winner, blobs, structure, cost)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--folder")
    parser.add_argument("--seeds", type=int, default=10, help="sets of each generated family")
    parser.add_argument("--trials", type=int, default=200)
    arguments = parser.parse_args()
    studies[arguments.study](arguments)
