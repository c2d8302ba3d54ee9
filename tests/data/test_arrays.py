import pickle

import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import zarr
from numpy.testing import assert_array_equal

from daskval.data import open_source

VALUES = np.random.default_rng(0).random((100, 4), np.float32)


def stored(kind, folder):
    path = folder / f"a.{kind}"
    if kind == "npy":
        np.save(path, np.asfortranarray(VALUES))
    elif kind == "zarr":
        zarr.create_array(path, data=VALUES, chunks=(30, 3))
    else:
        with h5py.File(path, "w") as file:
            file["group/x"], file["labels"] = VALUES, np.arange(100)
    return path


FORMS = {
    "Fortran order": lambda folder: np.asfortranarray(VALUES),
    "big-endian": lambda folder: VALUES.astype(">f4"),
    "sparse": lambda folder: scipy.sparse.coo_matrix(VALUES),
    "dask": lambda folder: da.from_array(VALUES, chunks=((0, 60, 40), (1, 3))),
    "dask, unknown chunks": lambda folder: (array := da.from_array(VALUES, chunks=30))[array[:, 0] >= 0],
    "npy": lambda folder: stored("npy", folder),
    "zarr": lambda folder: stored("zarr", folder),
    "hdf5": lambda folder: stored("h5", folder),
    "memmap": lambda folder: np.load(stored("npy", folder), mmap_mode="r"),
    "zarr object": lambda folder: zarr.open(stored("zarr", folder)),
    "zarr in memory": lambda folder: zarr.array(VALUES),
    "h5py object": lambda folder: h5py.File(stored("h5", folder))["group/x"],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_array(form, read, tmp_path):
    schema, rows = read(FORMS[form](tmp_path))
    assert (schema.is_table, schema.dtype, schema.features) == (False, "float32", ("0", "1", "2", "3"))
    assert_array_equal(rows.values, VALUES)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_remote_npy_file(order, read, tmp_path):
    import fsspec

    url = f"memory://{tmp_path.name}/a.npy"
    with fsspec.open(url, "wb") as file:
        np.save(file, np.asarray(VALUES, order=order))
    assert_array_equal(read(url)[1].values, VALUES)


def test_a_slice_of_a_memmap_is_reopened_not_copied(read, tmp_path):
    np.save(tmp_path / "a.npy", np.tile(VALUES, (100, 1)))
    view = np.load(tmp_path / "a.npy", mmap_mode="r")[9000:10:-7, 1:]
    assert len(pickle.dumps(open_source(view).window(0, 1000))) < 2000
    assert_array_equal(read(view)[1].values, view)


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_fitting_input_is_not_copied(wrap):
    data = wrap(VALUES, copy=False)
    assert np.shares_memory(open_source(data).window(10, 20)(False).values, VALUES)


def test_lists_objects_and_masks(read):
    nullable = np.array([[1], [pd.NA], [None]], object)
    for data in ([1, None, np.nan], nullable, da.from_array(nullable, chunks=2), np.ma.masked_equal([1, 0, 0], 0)):
        assert_array_equal(read(data)[1].values, [[1], [np.nan], [np.nan]])


def test_columns_by_position(read):
    schema, rows = read(VALUES, exclude=[-1], label_columns=[0])
    assert_array_equal(rows.values, VALUES[:, 1:3])
    assert_array_equal(rows.extra["0"], VALUES[:, 0])
    for new in (VALUES, VALUES[:, 1:3]):
        assert_array_equal(read(new, like=schema)[1].values, VALUES[:, 1:3])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((2, 2, 2)), "Reshape"),
        ([], "no rows"),
        ([[1, 2], [3]], "differ in length"),
        ([[1, 2], [3, "x"]], "column '1', row 2 .* 'x'"),
        (np.ones(3, complex), "real numbers"),
        (None, "NoneType"),
    ],
)
def test_bad_arrays(data, message, read):
    with pytest.raises(ValueError, match=message):
        read(data)
