"""Imports point down only."""

import ast
import subprocess
import sys
from pathlib import Path

import daskval

PACKAGE = Path(daskval.__file__).parent
LAYERS = [
    {"version", "discovery", "plain", "outputs", "kernels"},
    {"metrics"},
    {"matrices"},
    {"points", "models"},
    {"candidates", "neighbours"},
    {"data", "algorithms"},
    {"ranking", "request"},
    {"criteria"},
    {"engine"},
    {"result", "notes"},
    {"storage", "sweep", "silhouette"},
    {"api", "report"},
    {"estimator", "commands"},
    {"cli", "__init__"},
    {"__main__"},
]
# A Result hands itself to these, from inside its methods.
CALLBACKS = {("result", "report"), ("result", "storage")}


def imports(path):
    """The parts of daskval, and the other packages, that a file imports."""
    package = path.relative_to(PACKAGE).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (("other", name.name.split(".")[0]) for name in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield "other", node.module.split(".")[0]
        elif isinstance(node, ast.ImportFrom):
            base = [*package[: len(package) - node.level + 1], *(node.module.split(".") if node.module else [])]
            yield from (("own", [*base, name.name][0]) for name in node.names)


def test_imports_point_down():
    layer = {name: height for height, names in enumerate(LAYERS) for name in names}
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for kind, name in imports(path):
            if kind == "own" and name != part and (part, name) not in CALLBACKS:
                assert layer[name] < layer[part], f"{path} imports {name}"
            if kind == "other" and part in ("kernels", "algorithms", "criteria"):
                assert name not in ("dask", "distributed", "fsspec", "pyarrow"), f"{path} imports {name}"


def test_importing_daskval_loads_no_heavy_library():
    code = "import sys, daskval, daskval.cli; print(*{'numpy', 'numba', 'dask', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip() == ""
