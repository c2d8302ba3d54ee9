import errno
import zipfile

import fsspec
import numpy as np
import pandas as pd
import pytest
from faults.harness import customers, records

import daskval
from daskval import plain
from daskval.engine import fitting, places, scoring
from daskval.engine.checkpoint import open_checkpoint


@pytest.fixture
def work(monkeypatch):
    """The fits that are made, and "score" for each exact silhouette."""
    done, fit, score = [], fitting.fit_each_k, scoring.exact_scores

    def fitting_noted(algorithm, points, ks, seed):
        done.extend((algorithm.name, k) for k in ks)
        return fit(algorithm, points, ks, seed)

    def scoring_noted(data, method, models, moments):
        done.extend(["score"] * len(models))
        return score(data, method, models, moments)

    monkeypatch.setattr(fitting, "fit_each_k", fitting_noted)
    monkeypatch.setattr(scoring, "exact_scores", scoring_noted)
    monkeypatch.setattr(places, "LEASE_SECONDS", 0.3)
    return done


@pytest.fixture(params=["folder", "url"])
def where(request, tmp_path):
    return str(tmp_path) if request.param == "folder" else f"memory://{tmp_path.name}"


def test_a_rerun_does_only_what_is_new(work, where):
    data = customers(200)
    daskval.compare(data, [2, 3], ["kmeans", "ward"], checkpoint=where)
    work.clear()
    resumed = daskval.compare(data, [2, 3, 4], ["kmeans", "ward", "pam"], checkpoint=where)
    fits = {each for each in work if each != "score"}
    assert fits == {("kmeans", 4), ("ward", 4), ("pam", 2), ("pam", 3), ("pam", 4)}
    assert work.count("score") == 5
    fresh = daskval.compare(data, [2, 3, 4], ["kmeans", "ward", "pam"])
    pd.testing.assert_frame_equal(resumed.ranking, fresh.ranking, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    "change",
    [
        {"data": customers(200).assign(d=lambda table: table["d"].mask(table.index == 99, 0.5))},
        {"data": customers(200)[::-1]},
        {"standardize": False},
        {"metric": "manhattan"},
        {"missing": "impute"},
        {"exclude": ["b"]},
        {"fit_rows": 50},
        {"random_state": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_changed_data_or_settings_get_no_stale_answer(work, tmp_path, change):
    arguments = {"data": customers(200), "k": 3, "algorithms": "pam", "checkpoint": tmp_path}
    daskval.compare(**arguments)
    work.clear()
    daskval.compare(**arguments | change)
    assert work == [("pam", 3), "score"]


def test_what_has_no_fingerprint_is_computed_again(work, tmp_path):
    for _ in range(2):
        daskval.compare(customers(30), 3, "pam", metric=lambda a, b: abs(a - b).sum(), checkpoint=tmp_path)
    assert work == [("pam", 3), "score"] * 2
    assert not list(tmp_path.glob("*.npz"))


def test_it_holds_no_pickle_and_damaged_entries_are_made_again(work, tmp_path):
    first = daskval.compare(customers(100), 3, checkpoint=tmp_path)
    entries = sorted(tmp_path.glob("*.npz"))
    assert len(entries) >= 22
    for at, path in enumerate(entries):
        with np.load(path, allow_pickle=False) as archive:
            assert not any(array.dtype.hasobject for array in archive.values())
        content = path.read_bytes()
        path.write_bytes([b"", content[:200], content[:150] + bytes(20) + content[170:]][at % 3])
    assert records(daskval.compare(customers(100), 3, checkpoint=tmp_path).ranking) == records(first.ranking)
    assert all(zipfile.ZipFile(path).testzip() is None for path in entries)


def test_a_second_run_in_the_folder_is_refused_until_the_first_ends(work, where, monkeypatch):
    monkeypatch.setattr(places, "LEASE_SECONDS", 5.0)
    with open_checkpoint(where), pytest.raises(ValueError, match="Another daskval run is using"):
        daskval.compare(customers(50), 2, "ward", checkpoint=where)
    assert not work
    assert daskval.compare(customers(50), 2, "ward", checkpoint=where).best.k == 2


def test_the_lease_of_a_killed_run_is_taken_over(work, tmp_path):
    storage, url = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    storage.pipe(f"{url}/daskval.lease", b"left behind")
    daskval.compare(customers(50), 2, "ward", checkpoint=url)
    assert not storage.exists(f"{url}/daskval.lease")


def test_a_full_disk_is_a_clear_error_and_destroys_nothing(tmp_path, monkeypatch):
    daskval.compare(customers(50), 2, "ward", checkpoint=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def fill_up(value, file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(plain, "write", fill_up)
    with pytest.raises(ValueError, match=r"Cannot write .*No space left on device. Free some space"):
        daskval.compare(customers(50), 3, "ward", checkpoint=tmp_path)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
