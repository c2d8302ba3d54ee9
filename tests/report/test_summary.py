import csv
import io
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

import daskval
from daskval.report import spreadsheet_safe


def words(result):
    return " ".join(result.summary().split())


def with_findings(result, **findings):
    return replace(result, findings={"votes": result.findings["votes"]} | findings)


def test_verdict_sizes_scaling_and_notes(iris):
    text = words(with_findings(iris))
    assert text.startswith("Best: single at k=2, with a silhouette of 0.582.")
    assert "Cluster sizes: 100 / 50." in text
    assert "150 rows x 4 columns (sepal_length, sepal_width, petal_length, petal_width), scaled to z-scores" in text
    assert all(note in text for note in iris.notes)
    assert str(iris) == repr(iris) == iris.summary()


def test_table_holds_every_silhouette_and_marks_degenerate_ones(iris):
    lines = {line.split()[0]: line.split()[1:] for line in iris.summary().splitlines() if re.match(r"\w+ +0\.\d", line)}
    for row in iris.ranking.itertuples():
        cell = lines[row.algorithm][row.k - 2]
        assert cell.rstrip("*=d") == f"{row.silhouette:.3f}"
        assert cell.endswith("d") == (row.status == "degenerate")


def test_a_hundred_k_fit_on_a_screen(fifty):
    lines = fifty.summary().splitlines()
    assert max(map(len, lines)) <= 100 and len(lines) < 40
    assert re.search(r"k=49 +k=50 +k=51", fifty.summary()) and "of 99 values of k" in fifty.summary()


def test_no_clusters_is_said_first(iris):
    result = with_findings(iris, structure={"has_structure": np.False_, "why": "It is one blob."})
    assert result.has_structure is False
    assert words(result).startswith("The data shows no clusters. It is one blob. Highest ranked: single")
    assert with_findings(iris).has_structure is None


def test_the_same_partition_is_no_rival(iris):
    tied = [(row.algorithm, row.k) for row in iris.ranking.query("tied_with_best").itertuples()]
    text = words(with_findings(iris, same_partition=[tied[:-1]]))
    assert "The same partition came from average, centroid, diana, kmeans, pam and clara at k=2." in text
    assert "Too close to call by silhouette: fanny at k=2." in text


def test_consensus_is_named_only_if_it_differs(iris):
    consensus = {"algorithm": "ward", "k": 3, "why": "Its shapes fit."}
    assert "prefer ward at k=3. Its shapes fit." in words(with_findings(iris, consensus=consensus | {"differs": True}))
    assert "Its shapes fit." not in words(with_findings(iris, consensus=consensus | {"differs": False}))


def test_a_degenerate_winner_is_named():
    rows = np.vstack([make_blobs(150, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)[0], [[1000, 0]]])
    text = words(daskval.compare(rows, [2, 4], "average"))
    assert "average at k=4, with" in text and "average at k=2 would have won" in text and "not scaled" in text
    assert "would have won" not in words(daskval.compare(rows, [2, 4], "average", allow_degenerate=True))
    assert words(with_findings(daskval.compare(rows, 2, "average"))).startswith("No candidate is ok")


def test_all_failed():
    text = words(with_findings(daskval.compare(np.arange(8.0).reshape(4, 2), [5, 6], ["ward", "pam"])))
    assert text.startswith("No candidate is ok: every one failed.") and "at k=5 failed: " in text


def test_evaluate_shows_the_users_labels_and_the_noise():
    text = words(daskval.evaluate([[0], [1], [10], [11], [-50], [60]], {"mine": ["B", "B", "T", "T", -1, None]}))
    assert "B: 2 / T: 2; noise: 2 (33.3%)" in text and "mine 2 33.3% 0.600" in text


def test_control_characters_do_not_reach_the_terminal(hostile):
    text = hostile.summary()
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", text)
    assert r"$a^$\x1b]0;x\x07" in text and r"\u202eabc" in text


def test_summary_imports_nothing_heavy(iris, tmp_path):
    iris.save(tmp_path)
    code = "import sys, daskval; str(daskval.load(sys.argv[1])); print({'matplotlib', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).strip() == "set()"


def test_formulas_stay_text_and_numbers_stay_numbers():
    frame = pd.DataFrame(
        {
            "=head": ["=1+1", "-3.5", None, "\t@x", "-2+3"],
            "n": [-1, 2, 3, 4, 5],
            "kind": pd.Categorical(["@a", "b", "b", " =c", "a=b"]),
            "mixed": [-1, "+x", None, 2.5, "0012"],
        },
        index=[7, 7, 3, 2, 1],
    )
    before = frame.copy()
    assert list(csv.reader(io.StringIO(spreadsheet_safe(frame).to_csv(index=False)))) == [
        ["'=head", "n", "kind", "mixed"],
        ["'=1+1", "-1", "'@a", "-1"],
        ["-3.5", "2", "b", "'+x"],
        ["", "3", "b", ""],
        ["'\t@x", "4", "' =c", "2.5"],
        ["'-2+3", "5", "a=b", "0012"],
    ]
    pd.testing.assert_frame_equal(frame, before)
    assert spreadsheet_safe(pd.DataFrame({"a": [1]}, pd.Index(["=x"], name="@i"))).to_csv().split() == [
        "'@i,a",
        "'=x,1",
    ]
