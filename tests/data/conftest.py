import pickle

import dask
import numpy as np
import pandas as pd
import pytest

from daskval.data import ReadOptions, Rows, blocks, open_source, text_files


@pytest.fixture
def read():
    """Read an input as the engine does: through pickled recipes, in awkward windows."""

    def read(data, like=None, **options):
        source = open_source(data, ReadOptions(**options), like)
        if source.window is not None:
            recipes = [source.window(start, min(start + 37, source.n_rows)) for start in range(0, source.n_rows, 37)]
            pieces = [pickle.loads(pickle.dumps(recipe))(True) for recipe in recipes]
        else:
            [inputs] = dask.compute([part.inputs for part in source.parts], scheduler="sync")
            readers = [pickle.loads(pickle.dumps(part.read)) for part in source.parts]
            pieces = [rows for reader, given in zip(readers, inputs, strict=True) for rows in reader(*given)]
        assert all(rows.values.flags.c_contiguous and rows.values.dtype == source.schema.dtype for rows in pieces)
        assert all(rows.extra is None or rows.extra.schema == pieces[0].extra.schema for rows in pieces)
        return source.schema, Rows.join(pieces)

    return read


@pytest.fixture
def in_parts(monkeypatch):
    """Small text files take the route of large ones."""
    monkeypatch.setattr(text_files, "_contents_if_small", lambda files: [])
    monkeypatch.setattr(text_files, "PART_BYTES", 701)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 257)


@pytest.fixture(params=["at once", "in parts"])
def either_route(request):
    if request.param == "in parts":
        request.getfixturevalue("in_parts")


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "customer_id": [f"{7 * row:06d}" for row in range(120)],
            "city": rng.choice(["Zürich", "Besançon", 'The "old" town, east'], 120),
            "income": np.where(np.arange(120) % 29 == 3, np.nan, rng.normal(3000, 900, 120).round(2)),
            "lipid": rng.integers(-5, 90, 120),
            "active": rng.random(120) < 0.4,
        }
    )


@pytest.fixture
def expected(customers):
    return customers[["income", "lipid", "active"]].to_numpy(float)
