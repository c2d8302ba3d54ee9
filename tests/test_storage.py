import datetime
import hashlib
import json
import os
import pickle
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs

import daskval
from daskval.models import Nearest
from daskval.storage import check_writable, owned_output

ROWS = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)[0]
FRAME = pd.DataFrame(ROWS, columns=["a", "b"]).assign(id=[f"=00{at}" for at in range(90)], kind=list("xyz") * 30)


@pytest.fixture(scope="module")
def result():
    return daskval.compare(FRAME, [2, 3, 95], ["kmeans", "ward", "pam", "fanny"])


@pytest.fixture
def saved(result, tmp_path):
    result.save(tmp_path)
    return tmp_path


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def edit_manifest(folder, change):
    manifest = json.loads((folder / "daskval.json").read_text())
    change(manifest)
    (folder / "daskval.json").write_text(json.dumps(manifest))


def test_round_trip(result, saved, monkeypatch):
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    loaded = daskval.load(saved)
    monkeypatch.undo()
    assert {path.suffix for path in saved.iterdir()} == {".json", ".npz", ".parquet"}
    for get in (lambda r: r.ranking, lambda r: r.votes, daskval.Result.widths, daskval.Result.memberships):
        pd.testing.assert_frame_equal(get(loaded), get(result), check_exact=True)
    assert (loaded.settings, loaded.notes, loaded.schema) == (result.settings, result.notes, result.schema)
    assert loaded.summary() == result.summary() and loaded.kept.extra["id"].to_pylist() == FRAME["id"].tolist()
    assert_array_equal(loaded.labels("ward", 2), result.labels("ward", 2))
    assert_array_equal(loaded.details("pam", 3)["medoids"], result.details("pam", 3)["medoids"])
    loaded.save(saved)
    assert daskval.load(saved).summary() == result.summary()


def test_excluded_columns_are_not_kept(tmp_path):
    result = daskval.compare(FRAME.assign(secret="hush", salary=ROWS[:, 0]), 3, "ward", exclude=["secret", "salary"])
    result.save(tmp_path)
    kept = daskval.load(tmp_path).kept
    assert kept.extra.column_names == ["id", "kind"] and kept.raw.shape == (90, 2)


def test_version_1_folders_still_load():
    """Never write these folders again: they stand for what users have saved."""
    folder = Path(__file__).parent / "fixtures" / "version_1"
    result = daskval.load(folder / "compared")
    assert (result.best["algorithm"], result.best["k"], result.n_rows) == ("ward", 2, 12)
    assert result.best["silhouette"] == pytest.approx(0.8856814637, abs=1e-9)
    assert result.ranking["status"].tolist() == ["ok"] * 4 + ["failed"] * 4
    assert result.labels().tolist() == [0] * 7 + [1] * 5 + [-1]
    new = pd.DataFrame({"weight": [980, 110, np.nan], "height": [9, 2, 1]})
    for algorithm in ("ward", "pam", "fanny", "gmm"):
        assert result.predict(new, algorithm).tolist() == [1, 0, -1]
    profile = result.profile()
    assert profile["mean_weight"].tolist() == pytest.approx([130, 920]) and profile["typical_id"].tolist() == [
        "r3",
        "r10",
    ]
    assert "Top of the tree" in result.plot_dendrogram(ax=Figure()).get_title("left")
    assert "ward at k=2, with a silhouette of 0.886" in result.report()

    given = daskval.load(folder / "evaluated")
    assert given.labels().tolist() == [
        ("a", 1),
        ("a", 1),
        datetime.date(2024, 1, 31),
        datetime.date(2024, 1, 31),
        -1,
        -1,
    ]
    assert given.widths()["silhouette"].mean() == pytest.approx(0.599833, abs=1e-6) == given.best["silhouette"]


def test_labels_of_any_type(tmp_path):
    names = [1, "1", 2.5, (1, ("a", None)), b"\xff", frozenset({1, 2}), datetime.date(2020, 1, 2), Decimal("1.10")]
    names += [pd.Timestamp("2020-01-02", tz="UTC"), pd.Interval(0.5, 2), UUID(int=7), 2**70, pd.Timedelta(3, "h"), 1j]
    odd = Enum("Colour", "RED").RED
    daskval.evaluate(ROWS, {"mine": [*names, odd] * 6}).save(tmp_path)
    labels = daskval.load(tmp_path).labels()[:15].tolist()
    assert [(type(each), each) for each in labels] == [(type(each), each) for each in [*names, "Colour.RED"]]


def test_a_function_is_passed_again(tmp_path):
    def longest_side(a, b):
        return np.abs(a - b).max()

    daskval.compare(ROWS, 3, "pam", metric=longest_side).save(tmp_path)
    with pytest.raises(ValueError, match=r"metric=longest_side\)"):
        daskval.load(tmp_path)
    with pytest.raises(ValueError, match="other distances"):
        daskval.load(tmp_path, metric=lambda a, b: np.abs(a - b).sum())
    assert daskval.load(tmp_path, metric=longest_side).best["k"] == 3


def test_a_model_that_is_the_users_code_becomes_anchors(tmp_path):
    @dataclass
    class BySide:
        def route(self, block, metric):
            return (block.values[:, 0] > 4.5).astype(int)

    sides = daskval.Algorithm("sides", lambda *_: daskval.Model(np.arange(2), BySide(), {"code": print, "steps": 3}))
    result = daskval.compare(ROWS, 2, sides)
    result.save(tmp_path)
    assert_array_equal(daskval.load(tmp_path).predict(ROWS), ROWS[:, 0] > 4.5)
    assert daskval.load(tmp_path).details() == {"steps": 3}


def test_saving_again_leaves_other_files_alone(result, tmp_path):
    (tmp_path / "checkpoint").mkdir()
    for name in ("checkpoint/a.npz", "ranking.csv", "daskval-arrays-000000000000.npz"):
        (tmp_path / name).write_text("mine")
    mine = contents(tmp_path)
    result.save(tmp_path)
    daskval.compare(ROWS, 4, "ward").save(tmp_path)
    assert mine.items() <= contents(tmp_path).items() and len(contents(tmp_path)) == len(mine) + 3
    assert daskval.load(tmp_path).best["k"] == 4


@pytest.mark.parametrize("text", ['{"mine": 1}', "[]", "not json"])
def test_someone_elses_manifest_is_not_replaced(result, tmp_path, text):
    (tmp_path / "daskval.json").write_text(text)
    for attempt in (result.save, check_writable):
        with pytest.raises(ValueError, match="not written by daskval"):
            attempt(tmp_path)
    assert contents(tmp_path) == {Path("daskval.json"): text.encode()}


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_failed_save_leaves_the_earlier_result(result, saved, monkeypatch, renames):
    later, before, rename, allowed = daskval.compare(ROWS, 4, "ward"), contents(saved), os.replace, [1] * renames

    def fill_the_disk(source, target):
        if not allowed:
            raise OSError(28, "No space left on device")
        allowed.pop()
        rename(source, target)

    monkeypatch.setattr(os, "replace", fill_the_disk)
    with pytest.raises(ValueError, match="No space left"):
        later.save(saved)
    assert contents(saved) == before


def test_an_early_check_makes_nothing(tmp_path):
    check_writable(tmp_path / "a" / "b", ["ranking.csv"])
    assert not contents(tmp_path)
    (tmp_path / "file").write_text("mine")
    with pytest.raises(ValueError, match="Cannot write"):
        check_writable(tmp_path / "file" / "below")


def test_only_local_folders_and_files_are_written(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for attempt in (result.save, result.report, check_writable, daskval.load):
        with pytest.raises(ValueError, match="is a URL"):
            attempt("memory://results")
    os.mkfifo("pipe")
    for path in ("pipe", "."):
        with pytest.raises(ValueError, match="not a regular file"):
            result.report(path)
    assert os.listdir() == ["pipe"]


def write_output(folder, name, text, as_folder=False):
    with owned_output(folder, name) as path:
        if as_folder:
            path.mkdir()
        (path / text if as_folder else path).write_text(text)


def test_outputs_replace_only_their_own_earlier_selves(tmp_path):
    for text, as_folder in [("a", False), ("b", False), ("c", True), ("d", True), ("e", False), ("f", True)]:
        write_output(tmp_path, "labels", text, as_folder)
        assert [each for each in contents(tmp_path).values() if each and len(each) == 1] == [text.encode()]
    write_output(tmp_path, "edited.csv", "ours")
    for name in ("edited.csv", "mine.csv", "labels/added.txt"):
        (tmp_path / name).write_text("mine")
    write_output(tmp_path, "copied", "ours", as_folder=True)
    (tmp_path / "copied" / "backup").write_text("ours")
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    before = contents(tmp_path)
    for name in ("edited.csv", "mine.csv", "labels", "copied", "link"):
        for attempt in (lambda name: check_writable(tmp_path, [name]), lambda name: write_output(tmp_path, name, "x")):
            with pytest.raises(ValueError, match="not written by daskval"):
                attempt(name)
    assert contents(tmp_path) == before


def test_an_interrupted_output_leaves_the_earlier_one(tmp_path):
    write_output(tmp_path, "ranking.csv", "whole")
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt), owned_output(tmp_path, "ranking.csv") as path:
        path.write_text("ha")
        raise KeyboardInterrupt
    assert contents(tmp_path) == before


@pytest.mark.parametrize("pattern", ["daskval.json", "*arrays*", "*ranking*", "*rows*"])
def test_damage_is_reported(saved, pattern):
    [path] = saved.glob(pattern)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="is damaged"):
        daskval.load(saved)
    path.unlink()
    with pytest.raises(ValueError, match=r"is missing|no saved result"):
        daskval.load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(version=2), "newer daskval"),
        (lambda manifest: manifest.pop("schema"), "is damaged"),
        (lambda manifest: manifest["metric"].update(name="os.system"), "Unknown metric"),
        (lambda manifest: manifest["files"]["rows"].update(name="../other.parquet"), "not the name of a data file"),
    ],
)
def test_a_changed_manifest_is_refused(saved, change, message):
    edit_manifest(saved, change)
    with pytest.raises(ValueError, match=message):
        daskval.load(saved)


def test_a_pickle_in_the_arrays_is_not_run(saved):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(saved / "ran"),)

    [path] = saved.glob("*.npz")
    np.savez(path, json=np.array([Trap()]))
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    edit_manifest(saved, lambda manifest: manifest["files"]["arrays"].update(sha256=checksum))
    with pytest.raises(ValueError, match="is damaged"):
        daskval.load(saved)
    assert not (saved / "ran").exists()


def test_arrays_that_do_not_fit_never_reach_a_kernel(result, tmp_path):
    first, *others = result.candidates
    narrow = replace(first, model=replace(first.model, router=Nearest(np.zeros((2, 1)))))
    for change in (
        {"kept": replace(result.kept, labels=result.kept.labels + 50)},
        {"preparation": replace(result.preparation, columns=(0, 99))},
        {"candidates": [narrow, *others]},
        {"ranking": result.ranking[1:]},
    ):
        replace(result, **change).save(tmp_path)
        with pytest.raises(ValueError, match="do not fit"):
            daskval.load(tmp_path)
