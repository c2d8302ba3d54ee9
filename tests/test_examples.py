"""The examples show what docs/paper.md says."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.mark.parametrize(
    ("dataset", "differing"),
    [
        ("breast_cancer", {"complete", "ward", "clara"}),
        ("image", {"kmeans", "fanny", "clara"}),
        ("iris", {"clara"}),
        ("vehicle", {"clara"}),
    ],
)
def test_the_papers_tables_reproduce_but_for_the_explained_cells(dataset, differing, example_data):
    cells = runpy.run_path(EXAMPLES / "paper_tables.py")["reproduce"](dataset, example_data / f"{dataset}.csv")
    assert len(cells) == 11
    assert set(cells.index[(cells["silhouette"] - cells["published"]).abs() > 5.1e-5]) == differing
    assert set(cells.index[~cells["reason"].isin(["", "Unexplained."])]) == differing


@pytest.mark.parametrize(
    ("name", "twostep"), [("simulation1", [3, 3]), ("simulation2", [4, 3]), ("simulation3", [4, 4])]
)
def test_twostep_overshoots_as_in_the_paper_while_silhouette_and_bic_find_three(name, twostep):
    example = runpy.run_path(EXAMPLES / "paper_simulations.py")
    result = example["simulate"](name)
    assert result.votes.loc[["twostep_aic", "twostep_bic", "silhouette", "bic"], "k"].tolist() == [*twostep, 3, 3]
    table = example["beside_the_paper"](name, result)
    for column in ("twostep_aic", "twostep_bic"):
        assert table[column, "daskval"].tolist() == pytest.approx(table[column, "paper"].tolist(), rel=0.07)


@pytest.mark.parametrize(("script", "tables"), [("paper_tables", [3, 4, 5, 6, 7]), ("paper_simulations", [9, 10, 11])])
def test_an_example_prints_its_tables(script, tables, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [script])
    runpy.run_path(EXAMPLES / f"{script}.py", run_name="__main__")
    printed = capsys.readouterr().out
    assert all(f"Table {table}:" in printed for table in tables)
