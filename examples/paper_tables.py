"""Tables 3 to 7 of Jun and Lee, "Empirical Comparisons of Clustering Algorithms using Silhouette Information".

python examples/paper_tables.py [--diabetes FILE]
"""

import argparse
from pathlib import Path

import pandas as pd

import daskval

HERE = Path(__file__).parent
PRINTED_PRECISION = 0.5e-4 + 1e-6
# The paper's centroid and median are R's, which update unsquared distances.
OUR_NAMES = {"centroid": "centroid_d", "median": "median_d"}
TIES = "Equal distances are merged in another order than in the paper's run of R."
REASONS = {
    "clara": "The paper scores CLARA's best sample of 40 + 2k rows; daskval scores all rows.",
    ("breast_cancer", "complete"): TIES,
    ("breast_cancer", "average"): TIES,
    ("breast_cancer", "median"): TIES,
    ("breast_cancer", "ward"): TIES,
    ("vehicle", "median"): TIES,
    ("image", "kmeans"): "It depends on the random starts; daskval keeps the lowest distortion of 17.",
    ("image", "fanny"): "Fuzzy clusters coincide, so the labels are numerical noise.",
}


def reproduce(dataset, path):
    """The published cells of one table, each with daskval's value and the reason for any difference."""
    cells = pd.read_csv(HERE / "published.csv").query("dataset == @dataset").set_index("algorithm")
    algorithms = {name: OUR_NAMES.get(name, name) for name in cells.index}
    data = pd.read_csv(path).iloc[:, :-1]
    # The paper's text speaks of standardising, but its figures are those of the data as it is.
    ranking = daskval.compare(data, int(cells["k"].iloc[0]), algorithms, standardize=False).ranking
    cells = cells.join(ranking.set_index("algorithm")[["silhouette", "status"]])
    differs = (cells["silhouette"] - cells["published"]).abs() > PRINTED_PRECISION
    reasons = [REASONS.get((dataset, name)) or REASONS.get(name, "Unexplained.") for name in cells.index]
    return cells.assign(reason=pd.Series(reasons, cells.index).where(differs, ""))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--diabetes", type=Path, help="the Pima diabetes CSV: a header, 8 features, then the class")
    diabetes = parser.parse_args().diabetes
    if diabetes and not diabetes.is_file():
        parser.error(f"There is no file {diabetes}.")
    for dataset in ("breast_cancer", "diabetes", "image", "iris", "vehicle"):
        path = diabetes if dataset == "diabetes" else HERE / "data" / f"{dataset}.csv"
        if path is None:
            print("Table 4: diabetes has no clear licence and is not included. Give your copy with --diabetes.\n")
            continue
        cells = reproduce(dataset, path)
        same = (cells["reason"] == "").sum()
        print(f"Table {cells['table'].iloc[0]}: {dataset}, k = {cells['k'].iloc[0]}; {same} of {len(cells)} match")
        print(f"{'':10}{'paper':>8}{'daskval':>9}  status")
        for cell in cells.itertuples():
            print(f"{cell.Index:10}{cell.published:8.4f}{cell.silhouette:9.4f}  {cell.status:12}{cell.reason}".rstrip())
        print()


if __name__ == "__main__":
    main()
