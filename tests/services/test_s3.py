import json

import pandas as pd
import pytest
from faults.harness import KEYWORDS, SWEEP, ranking_of, records, run

import daskval

pytestmark = pytest.mark.services


def options(s3, **changes):
    env = s3[0]
    given = {"key": env["AWS_ACCESS_KEY_ID"], "secret": env["AWS_SECRET_ACCESS_KEY"]}
    return ["--storage-options", json.dumps(given | {"endpoint_url": env["AWS_ENDPOINT_URL"]} | changes)]


def test_workers_write_labels_to_s3_and_the_result_predicts_from_there(s3, table):
    storage, secret = s3[1], s3[0]["AWS_SECRET_ACCESS_KEY"]
    table.to_parquet("daskval/in.parquet", filesystem=storage, row_group_size=20_000)
    local, data, out = daskval.compare(table, **KEYWORDS), "s3://daskval/in.parquet", "s3://daskval/out"
    expected = {"id": list(table["id"]), "cluster": list(local.labels())}
    for flags in (["--workers", "2", "--verbose"], []):  # The second run replaces the first.
        done = run("compare", data, *SWEEP, "--out", out, "--json", *flags, *options(s3))
        assert ranking_of(done) == records(local.ranking)
        assert secret not in done.stderr
    assert pd.read_parquet("daskval/out/labels.parquet", filesystem=storage).to_dict("list") == expected
    written = storage.find("daskval/out")
    assert sum("daskval-arrays" in name for name in written) == 1
    assert not any("unfinished" in name or "lease" in name for name in written)
    assert not any(secret.encode() in content for content in storage.cat(written).values())

    done = run("predict", out, data, "--out", "s3://daskval/new.parquet", *options(s3))
    assert done.returncode == 0, done.stderr
    assert pd.read_parquet("daskval/new.parquet", filesystem=storage).to_dict("list") == expected


def test_refusals_are_short_keep_secrets_and_destroy_nothing(s3, example_data):
    storage = s3[1]
    storage.pipe("daskval/mine/report.html", b"my own")
    for out, changes, reason in [
        ("s3://daskval/mine", {}, "was not written by daskval"),
        ("s3://mistyped/results", {}, "s3://mistyped/results"),
        ("s3://daskval/other", {"secret": "a-wrong-secret"}, "s3://daskval/other"),
    ]:
        done = run("compare", example_data / "iris.csv", "--out", out, *options(s3, **changes))
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
        assert reason in done.stderr
        assert "a-wrong-secret" not in done.stderr
    assert storage.cat(storage.find("daskval/mine")) == {"daskval/mine/report.html": b"my own"}
    assert not storage.exists("mistyped")
