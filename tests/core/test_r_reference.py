"""The eleven algorithms against R's cluster package, on the data of Jun and Lee."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daskval

REFERENCE = pd.read_csv(Path(__file__).parent.parent / "reference" / "r_cluster.csv", comment="#")
# Here R's best of 100 starts is lower than our best of 17, by this factor.
KMEANS_MISSES = {("image", 3): 1.0065}


@pytest.mark.parametrize("dataset", REFERENCE["dataset"].unique())
def test_stable_cells_match(dataset, example_data):
    cells = REFERENCE[REFERENCE["dataset"] == dataset]
    result = daskval.compare(
        example_data / f"{dataset}.csv", range(2, 9), cells["algorithm"].unique(), standardize=False
    )
    ranking, clara_ratios = result.ranking.set_index(["algorithm", "k"]), []
    for cell in cells.itertuples():
        row, details = ranking.loc[cell.algorithm, cell.k], result.details(cell.algorithm, cell.k)
        matches = abs(row["silhouette"] - cell.silhouette) < 1e-8
        if cell.algorithm == "clara":
            clara_ratios.append(details["objective"] / cell.objective)
        elif cell.algorithm == "kmeans":
            allowed = KMEANS_MISSES.get((dataset, cell.k), 1 + 1e-12)
            assert matches or details["restart_distortions"].min() <= cell.objective * allowed, cell
        elif cell.algorithm == "fanny" and cell.membership_gap < 1e-5:
            assert row["status"] == "degenerate" or details["objective"] < cell.objective, cell
        elif cell.algorithm == "fanny":
            assert matches or details["objective"] <= cell.objective, cell
        else:
            assert matches, cell
        if cell.algorithm == "pam":
            assert " ".join(map(str, sorted(details["medoids"]))) == cell.medoids
    assert np.mean(clara_ratios) <= 1
