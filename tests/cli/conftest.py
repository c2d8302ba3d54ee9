from types import SimpleNamespace

import pytest

from daskval.cli import main


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        try:
            returned = main([str(each) for each in arguments])
        except SystemExit as stop:
            returned = stop.code
        out, err = capsys.readouterr()
        err = "".join(line for line in err.splitlines(keepends=True) if "is compiling" not in line)
        assert returned == status, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def refusal(command):
    """The message of a command that must exit 2 with one line on stderr and nothing on stdout."""

    def run(*arguments):
        done = command(*arguments, status=2)
        assert (done.out, done.err.count("\n")) == ("", 1), done.err
        assert done.err.startswith("daskval: error: ")
        return done.err

    return run


@pytest.fixture
def iris(example_data):
    return example_data / "iris.csv"
