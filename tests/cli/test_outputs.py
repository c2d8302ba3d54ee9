import errno

import fsspec
import numpy as np
import pandas as pd
import pytest
from faults.harness import customers, records, write_in_parts
from sklearn.metrics import silhouette_score

import daskval
from daskval.data.text_files import TextFile
from daskval.engine import places
from daskval.engine.writing import RowLabels

QUICK = ["-k", "4", "-a", "kmeans"]


@pytest.fixture
def fitted(command):
    data = customers(300)
    data.to_csv("in.csv", index=False)
    command("compare", "in.csv", "-k", "3-4", "-a", "ward", "--out", "results")
    return data


def read_text(path, **options):
    return pd.read_csv(path, dtype={"id": str}, **options)


def test_out_holds_the_result_ranking_labels_report_and_checkpoint(fitted, command, tmp_path):
    expected, out = daskval.compare(fitted, [3, 4], "ward"), tmp_path / "results"
    assert records(daskval.load(out).ranking) == records(expected.ranking)
    ranking = pd.read_csv(out / "ranking.csv")
    assert list(ranking["silhouette"]) == pytest.approx(list(expected.ranking["silhouette"]), abs=1e-12)
    labels = read_text(out / "labels.csv")
    assert labels.to_dict("list") == {"id": list(fitted["id"]), "cluster": list(expected.labels())}
    assert labels["cluster"][5] == -1
    assert list(out.glob("checkpoint/*.npz"))

    (out / "report.html").unlink()
    command("report", out)
    command("report", out, "--out", "pages/copy.html")
    for page in (out / "report.html", tmp_path / "pages" / "copy.html"):
        assert "ward" in page.read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="not a web page"):
        expected.report(out / "labels.csv")
    assert "not a web page" in command("report", out, "--out", out / "labels.csv", status=2).err
    assert read_text(out / "labels.csv").equals(labels)


def test_large_labels_are_parquet_parts_in_input_order_from_one_parse(fitted, command, tmp_path, monkeypatch):
    data, parses, parse = customers(100_001), [], TextFile.tables
    write_in_parts(data, tmp_path / "large", 3)
    monkeypatch.setattr(TextFile, "tables", lambda *arguments: parses.append(1) or parse(*arguments))
    command("compare", "large", *QUICK, "--out", "results")
    assert len(parses) == 3
    labels = pd.read_parquet("results/labels.parquet")
    assert list(labels["id"]) == list(data["id"])
    groups = data[list("abcd")].to_numpy().argmax(axis=1)
    assert pd.crosstab(labels["cluster"], groups).max(axis=1).sum() > 0.999 * len(data)
    assert list(np.flatnonzero(labels["cluster"] == -1)) == [5]
    assert not (tmp_path / "results" / "labels.csv").exists()  # The earlier run's would pass for this one's.

    command("predict", "results", "large", "--out", "again.csv")
    assert read_text("again.csv").to_dict("list") == labels.to_dict("list")


@pytest.mark.parametrize(("first", "key"), [({}, "row"), ({"n": np.arange(1, 61)}, "n")])
def test_without_an_id_labels_are_keyed_by_the_counter_or_the_row_number(command, first, key):
    pd.DataFrame(first | customers(60).drop(columns="id").to_dict("series")).to_parquet("in.parquet")
    command("compare", "in.parquet", *QUICK, "--out", "results")
    assert list(pd.read_csv("results/labels.csv")[key]) == list(first.get("n", range(60)))


def test_evaluate_writes_the_users_own_labels(command):
    data = customers(200)
    data["mine"] = np.array(["north", "=south", "east", "west"])[data[list("abcd")].fillna(0).to_numpy().argmax(1)]
    data["random"] = np.arange(200) % 3
    data.to_csv("in.csv", index=False)
    command("evaluate", "in.csv", "--labels", "random,mine", "--out", "results")
    best, kept = daskval.load("results").best, data.dropna()
    assert best.silhouette == pytest.approx(silhouette_score(kept[list("abcd")], kept["mine"]), abs=1e-9)
    expected = data["mine"].replace("=south", "'=south").mask(data["a"].isna(), "-1")
    assert list(read_text("results/labels.csv")["cluster"]) == list(expected)
    assert "cannot predict" in command("predict", "results", "in.csv", "--out", "new.csv", status=2).err


@pytest.mark.parametrize(
    ("out", "read"),
    [
        ("new.csv", read_text),
        ("deep/new.tsv.gz", lambda path: read_text(path, sep="\t")),
        ("new.parquet", pd.read_parquet),
        ("parts/", pd.read_parquet),
    ],
)
def test_predict_follows_the_suffix_and_matches_columns_by_name(fitted, command, out, read):
    shuffled = fitted.sample(100, random_state=0)
    shuffled[["d", "c", "id", "b", "a"]].to_csv("later.csv", index=False)
    for k in (4, 3):  # The second replaces the first.
        command("predict", "results", "later.csv", "--out", out, "-k", k)
    expected = daskval.load("results").labels("ward", 3)[shuffled.index]
    assert read(out).to_dict("list") == {"id": list(shuffled["id"]), "cluster": list(expected)}


def test_ids_stay_text_in_csv_and_exact_in_parquet(fitted, command):
    ids = ["=1+1", "007", "<script>", 'a,"b"\nc', "@x"]
    fitted[:5].assign(id=ids).to_parquet("odd.parquet")
    for out in ("new.csv", "new.parquet"):
        command("predict", "results", "odd.parquet", "--out", out)
    assert list(pd.read_parquet("new.parquet")["id"]) == ids
    assert list(read_text("new.csv")["id"]) == ["'=1+1", *ids[1:4], "'@x"]

    large = pd.array([2**62 + 1, None, -3, 4, 5], "Int64")
    fitted[:5].assign(id=large).to_parquet("odd.parquet")
    command("predict", "results", "odd.parquet", "--out", "new.csv")
    assert list(read_text("new.csv")["id"].fillna("")) == [str(2**62 + 1), "", "-3", "4", "5"]


def test_nothing_of_the_users_is_replaced(fitted, command, refusal, tmp_path):
    (tmp_path / "data").mkdir()
    for name in ("results/report.html", "data/in.csv", "other.csv"):
        (tmp_path / name).write_bytes((tmp_path / "in.csv").read_bytes())
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert "not written by daskval" in refusal("compare", "in.csv", "--out", "results")
    assert "not written by daskval" in refusal("report", "results")
    assert "part of the input" in refusal("compare", "data", "--out", "data/results")
    assert "part of the input" in refusal("predict", "results", "in.csv", "--out", "in.csv", "--overwrite")
    assert "--overwrite" in refusal("predict", "results", "in.csv", "--out", "other.csv")
    assert "not written by daskval" in refusal("predict", "results", "in.csv", "--out", "data/")
    assert ".parquet" in refusal("predict", "results", "in.csv", "--out", "new.xlsx")
    assert "Cannot write" in refusal("compare", "in.csv", "--out", "other.csv/results")
    assert "no saved result" in refusal("predict", "data", "in.csv", "--out", "new.csv")
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    command("predict", "results", "in.csv", "--out", "other.csv", "--overwrite")
    assert list(pd.read_csv("other.csv")) == ["id", "cluster"]


def test_a_disk_that_fills_up_leaves_the_earlier_results_whole(fitted, command, monkeypatch, tmp_path):
    def contents():
        return {path.name: path.is_file() and path.read_bytes() for path in (tmp_path / "results").iterdir()}

    def fill_up(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents()
    monkeypatch.setattr(RowLabels, "stream", fill_up)
    done = command("compare", "in.csv", "-k", "2", "-a", "kmeans", "--out", "results", status=2)
    assert "Cannot write results/labels.csv: No space left on device" in done.err
    assert "kmeans" in done.out
    assert contents() == before


def test_out_can_be_a_url(fitted, command, refusal, monkeypatch, tmp_path):
    monkeypatch.setattr(places, "LEASE_SECONDS", 0.3)
    url = f"memory://{tmp_path.name}"
    command("compare", "in.csv", "-k", "3-4", "-a", "ward", "--out", url)
    command("predict", url, "in.csv", "--out", "new.csv")
    for path in (f"{url}/labels.csv", "new.csv"):
        assert read_text(path).equals(read_text("results/labels.csv"))
    fsspec.filesystem("memory").pipe(f"{url}-mine/ranking.csv", b"mine")
    assert "not written by daskval" in refusal("compare", "in.csv", "--out", f"{url}-mine")
