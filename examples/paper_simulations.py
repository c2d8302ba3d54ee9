"""The three simulations of Jun and Lee, beside their Tables 9 to 11.

python examples/paper_simulations.py [--seed N]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import daskval

# Each group's mean in both columns, and the standard deviation.
SIMULATIONS = {
    "simulation1": ([0, 10, 20], 0.5),
    "simulation2": ([0, 2, 4], 0.5),
    "simulation3": ([0, 1, 2], 0.35),
}
OUR_NAMES = {"aic": "twostep_aic", "bic": "twostep_bic", "silhouette": "silhouette"}
CHOOSERS = ["twostep_aic", "twostep_bic", "silhouette", "bic"]
CAVEAT = """\
The paper's AIC and BIC are SPSS TwoStep's. The rows are drawn afresh, so they agree only to sampling error.
Its silhouettes do not reproduce: most are outside what all 1,500 rows give for any seed tried. They are within the
range of CLARA's silhouettes of its own small sample. Both pick k = 3."""


def simulate(name, seed=0):
    """A k-means sweep over the paper's k, on 1,500 rows in three equal groups."""
    means, deviation = SIMULATIONS[name]
    data = np.random.default_rng(seed).normal(np.repeat(means, 500)[:, None], deviation, (1500, 2))
    return daskval.compare(data, [2, 3, 4], "kmeans", standardize=True)


def beside_the_paper(name, result):
    cells = pd.read_csv(Path(__file__).with_name("published.csv")).query("dataset == @name")
    paper = cells.pivot(index="k", columns="measure", values="published").rename(columns=OUR_NAMES)
    both = pd.concat({"paper": paper, "daskval": result.ranking.set_index("k")[CHOOSERS]}, axis=1)
    return both.swaplevel(axis=1)[CHOOSERS].sort_index()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    for table, (name, (means, deviation)) in enumerate(SIMULATIONS.items(), 9):
        result = simulate(name, seed)
        print(f"Table {table}: means {'/'.join(map(str, means))}, s.d. {deviation}")
        print(beside_the_paper(name, result).round(2).to_string())
        print("Chosen k:", ", ".join(f"{each} {result.votes.loc[each, 'k']}" for each in CHOOSERS), end="\n\n")
    print(CAVEAT)


if __name__ == "__main__":
    main()
