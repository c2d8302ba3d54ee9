import shutil
import threading
import traceback
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

from daskval.data import open_source, redact


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("at s3://key:se/cr@et@bucket/a.csv now", "at s3://bucket/a.csv now"),
        ("'https://host:8080/a@b.csv?sig=secret&x=1'", "'https://host:8080/a@b.csv'"),
        ("https://token@host/a.csv?secret", "https://host/a.csv"),
        ("s3://bucket/part-?.csv", "s3://bucket/part-?.csv"),
    ],
)
def test_redact(text, clean):
    assert redact(text) == clean


@pytest.fixture
def server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


def test_credentials_stay_out_of_names_and_errors(server, either_route, read, customers, expected, tmp_path):
    customers.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "bad.parquet").write_text("no")
    url = f"http://me:hunter2@{server}/{{}}?token=hunter3"
    source = open_source(url.format("a.csv"))
    assert source.name == f"http://{server}/a.csv" and "hunter" not in repr(source)
    if source.window:  # This server cannot send ranges.
        assert_array_equal(read(url.format("a.csv"))[1].values, expected)
    for address in map(url.format, ("absent.csv", "bad.parquet")):
        with pytest.raises(ValueError) as error:
            open_source(address)
        assert "hunter" not in "".join(traceback.format_exception(error.value))


def test_relative_paths_survive_a_change_of_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    np.save("a [1].npy", np.eye(3))
    window = open_source("a [1].npy").window(0, 3)
    monkeypatch.chdir(tmp_path.parent)
    assert_array_equal(window(False).values, np.eye(3))


@pytest.mark.parametrize("kind", ["npy", "zarr", "parquet", "csv"])
def test_a_path_that_a_worker_cannot_see(kind, in_parts, customers, tmp_path):
    path = tmp_path / f"a.{kind}"
    writers = {"npy": partial(np.save, arr=np.eye(3)), "zarr": partial(zarr.create_array, data=np.eye(3))}
    (writers | {"parquet": customers.to_parquet, "csv": customers.to_csv})[kind](path)
    source = open_source(path)
    shutil.rmtree(tmp_path)
    with pytest.raises(ValueError, match="Every worker needs the data"):
        source.window(0, 3)(False) if source.window else list(source.parts[0].read())
