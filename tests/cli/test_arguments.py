import inspect
import json
import subprocess
import sys

import pytest
from faults.harness import records

import daskval
from daskval.cli import build_parser


def parsed(*arguments):
    return vars(build_parser().parse_args(["compare", "file", *arguments]))


def test_every_keyword_of_compare_has_a_flag(command):
    words = command("compare", "--help").out.replace(",", " ").split()
    keywords = inspect.signature(daskval.compare).parameters.keys() - {"data"}
    flags = {"--scheduler" if name == "client" else f"--{name.replace('_', '-')}" for name in keywords}
    assert flags <= set(words)


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "daskval", "compare", "-h"], capture_output=True)
    imported = {line.rpartition(b"|")[2].strip().decode() for line in done.stderr.splitlines()}
    assert "daskval.cli" in imported
    assert not imported & {"numpy", "dask", "pandas", "numba", "pyarrow"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["-k", "2-4,7", "-k", "10-20:5"], {"k": [2, 3, 4, 7, 10, 15, 20]}),
        (["--exclude", 'a, "b,c"', "--exclude", "d e"], {"exclude": ["a", "b,c", "d e"]}),
        (["--no-standardize", "--no-id-column"], {"standardize": False, "id_column": False}),
        (["--sep", r"\t", "--seed", "3"], {"sep": "\t", "random_state": 3}),
    ],
)
def test_flags_become_keywords_and_absent_ones_keep_the_librarys_defaults(arguments, expected):
    assert parsed(*arguments) == {"command": "compare", "data": ["file"], **expected}


def test_json_is_strict_and_equals_the_librarys_ranking(command, iris):
    flags = ["--metric", "manhattan", "--no-standardize", "--exclude", "sepal_width", "--truth", "class"]
    done = command("compare", iris, "-k", "2,3", "-a", "pam,kmeans", "--json", *flags)
    options = {"metric": "manhattan", "standardize": False, "exclude": ["sepal_width"], "truth": "class"}
    ranking = json.loads(done.out, parse_constant=pytest.fail)
    assert ranking == records(daskval.compare(iris, [2, 3], ["pam", "kmeans"], **options).ranking)
    assert (ranking[-1]["status"], ranking[-1]["silhouette"], done.err) == ("failed", None, "")


def test_dry_run_prints_the_plan_and_writes_and_submits_nothing(command, iris, tmp_path):
    done = command("compare", iris, "--dry-run", "--out", "results", "--cluster", "slurm", "--workers", "50")
    assert done.out == f"{daskval.plan(iris)}\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["-k", "1"], "2 or more"),
        (["-k", "9-3"], "2-10"),
        (["-a", "wardd", "--cluster", "slurm"], "Unknown algorithm 'wardd'"),
        (["--metric", "euclid"], "euclid"),
        (["--criterion", "best"], "Unknown criterion"),
        (["--exclude", "colour"], "no such column"),
        (["--workers", "0"], "1 or more"),
        (["--memory-limit", "lots"], "such as 2GB"),
        (["--memory-limit", "2"], "such as 2GB"),
        (["--worker-timeout", "soon"], "such as 90s"),
        (["--scheduler", "127.0.0.1:1", "--workers", "2"], "running scheduler"),
        (["--storage-options", "{secret: hunter22}"], "JSON object"),
        (["--oops", "ftp://me:hunter22@127.0.0.1/file"], "unrecognized"),
    ],
)
def test_bad_flags_get_a_short_message(refusal, iris, flags, reason):
    message = refusal("compare", iris, *flags)
    assert reason in message
    assert "hunter22" not in message


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("absent.csv", None),
        ("empty.csv", b""),
        ("header.csv", b"a,b\n"),
        ("binary.csv", bytes(range(256)) * 20),
        ("text.csv", b"name,town\nAnn,Oslo\nBo,Rome\nCy,Bern\n"),
        ("truncated.parquet", b"PAR1" + bytes(100)),
        ("truncated.csv.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03K\xd4I"),
        ("escape\x1b[2J.csv", b""),
    ],
)
def test_bad_files_get_a_short_message_that_names_them(refusal, tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    message = refusal("compare", name)
    assert name.replace("\x1b", r"\x1b") in message
    assert len(message) < 400


def test_a_ranking_of_nothing_but_failures_is_printed_and_is_a_failure(command, iris):
    done = command("compare", iris, "-k", "150", "-a", "ward", "--json", "--out", "results", status=1)
    assert [row["status"] for row in json.loads(done.out)] == ["failed"]
    assert "needs at least 151 rows" in done.err
