import pickle
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from daskval.data import columnar, open_source

WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "tsv.gz": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "csv.zip": lambda table, path: table.to_csv(path, index=False),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "parquet": lambda table, path: table.to_parquet(path, row_group_size=50),
    "feather": lambda table, path: pyarrow.feather.write_feather(table, path, chunksize=50),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
}
OBJECTS = {
    "pandas": lambda table: table,
    "nullable": lambda table: table.convert_dtypes(),
    "arrow-backed": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda table: table.astype(object),
    "indexed": lambda table: table.set_index("customer_id"),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "dask": lambda table: dd.from_pandas(table, npartitions=7),
    "dask indexed": lambda table: dd.from_pandas(table.set_index("customer_id"), npartitions=3),
}


def as_form(form, table, folder):
    if form in OBJECTS:
        return OBJECTS[form](table)
    WRITERS[form](table, folder / f"a.{form}")
    return folder / f"a.{form}"


@pytest.mark.parametrize("form", [*WRITERS, *OBJECTS])
def test_every_form_gets_the_same_decisions(form, either_route, read, customers, expected, tmp_path):
    schema, rows = read(as_form(form, customers, tmp_path))
    assert (schema.features, schema.kinds) == (("income", "lipid", "active"), ("number", "number", "boolean"))
    assert (schema.id_column, schema.carried) == ("customer_id", ("city",))
    assert_array_equal(rows.values, expected)
    assert rows.extra.to_pydict() == customers[["customer_id", "city"]].to_dict("list")


@pytest.mark.parametrize("form", WRITERS)
def test_files_are_ordered_naturally_and_matched_by_name(form, either_route, read, customers, expected, tmp_path):
    WRITERS[form](customers[:70], tmp_path / f"part2.{form}")
    WRITERS[form](customers[70:][customers.columns[::-1]], tmp_path / f"part10.{form}")
    (tmp_path / "_SUCCESS").touch()
    assert_array_equal(read(tmp_path)[1].values, expected)
    assert_array_equal(read(f"{tmp_path}/part*")[1].values, expected)
    WRITERS[form](customers.drop(columns="lipid"), tmp_path / f"part11.{form}")
    with pytest.raises(ValueError, match=r"part11.* has no column 'lipid'"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["id", "ID", "user_id", "CustomerID", "userid", "Order Id", "id_client", "Unnamed: 0"])
def test_id_names(name, read):
    schema, rows = read(pd.DataFrame({"x": [1.5, 2.5], name: [2**62 + 1, 5]}))
    assert (schema.id_column, schema.features) == (name, ("x",))
    assert rows.extra[name].to_pylist() == [2**62 + 1, 5]


def test_measurements_are_not_ids(read):
    table = pd.DataFrame({name: [3, 9] for name in ["humid", "lipid", "ACID", "isValid", "idle"]} | {"ID": [0.5, 0.75]})
    assert read(table)[0].features == tuple(table)


def test_a_counter_is_an_id_from_twenty_rows_but_never_the_last_feature(read):
    table = pd.DataFrame({"n": np.arange(1, 21), "x": np.ones(20, "float32")})
    assert (read(table)[0].id_column, read(table)[0].dtype) == ("n", "float32")
    assert read(table[:19])[0].features == read(table, id_column=False)[0].features == ("n", "x")
    assert read(table[["n"]])[0].features == ("n",)


def test_options_override_the_decisions(read, customers):
    assert read(customers, columns="lipid")[0].features == ("lipid",)
    assert read(customers, columns=["customer_id", "income"])[1].values[2, 0] == 14
    schema, rows = read(customers, exclude=["income"], id_column="city", label_columns=["lipid"])
    assert (schema.features, schema.id_column) == (("active",), "city")
    assert rows.extra["lipid"].to_pylist() == list(customers.lipid)
    for keyword in ("columns", "exclude", "id_column", "label_columns"):
        with pytest.raises(ValueError, match=r"'incom'.*'customer_id', 'city', 'income'"):
            read(customers, **{keyword: "incom"})


def test_odd_names_and_types(read):
    table = pd.DataFrame([[Decimal("0.1"), 2.0, 3, 1j, pd.Timestamp(0)]] * 2, columns=["a", "a", 7, "z", "t"])
    schema, rows = read(table)
    assert schema.features == ("a", "a.1", "7")
    assert_array_equal(rows.values, [[0.1, 2, 3]] * 2)


@pytest.mark.parametrize("form", ["pandas", "dask"])
def test_a_stray_word_among_objects_is_an_error(form, read):
    table = pd.DataFrame({"x": [*np.linspace(0, 1, 30), "oops"], "y": 1.0})
    with pytest.raises(ValueError, match=r"'x', row 31 .* 'oops'"):
        read(dd.from_pandas(table, npartitions=1) if form == "dask" else table)


def test_a_dask_frame_is_computed_once_and_not_when_opened(read, customers, expected):
    calls = []

    def load(start, stop):
        calls.append(start)
        return customers[start:stop]

    frame = dd.from_delayed([dask.delayed(load)(*span) for span in [(0, 0), (0, 50), (50, 120)]], meta=customers[:0])
    frame = frame[frame.lipid > 20]
    open_source(frame)
    assert not calls
    assert_array_equal(read(frame)[1].values, expected[customers.lipid > 20])
    assert len(calls) == 3


@pytest.mark.parametrize("form", ["pandas", "dask", "csv", "parquet"])
def test_mixed_tables(form, read, customers, tmp_path):
    table = customers.assign(day=pd.date_range("1970-01-02", periods=120))
    table.loc[5, "city"] = None
    schema, rows = read(as_form(form, table, tmp_path), mixed=True)
    assert schema.kinds == ("category", "number", "number", "boolean", "number")
    hashes = rows.values[:, 0]
    assert_array_equal(pd.factorize(hashes)[0], pd.factorize(table.city)[0])
    assert_array_equal(hashes, read(table.astype({"city": "category"}), mixed=True)[1].values[:, 0])
    assert np.nanmax(hashes) < 2**52
    assert_array_equal(rows.values[:, 4], 86400 * np.arange(1, 121))


def test_ordered_categories_keep_their_codes_in_new_data(read):
    table = pd.DataFrame({"size": pd.Categorical(["L", "S", None], ["S", "M", "L"], ordered=True)})
    schema, rows = read(table, mixed=True)
    assert_array_equal(rows.values[:, 0], [2, 0, np.nan])
    assert_array_equal(read(dd.from_pandas(table, npartitions=2), mixed=True)[1].values, rows.values)
    assert_array_equal(read(pd.DataFrame({"size": ["M", "L"]}), like=schema)[1].values[:, 0], [1, 2])


def test_new_data_is_matched_by_name_or_else_by_position(read, customers, expected):
    like, _ = read(customers)
    schema, rows = read(customers[customers.columns[::-1]].assign(more=1.0), like=like)
    assert_array_equal(rows.values, expected)
    assert rows.extra.to_pydict() == {"customer_id": list(customers.customer_id)} and schema.features == like.features
    for nameless in (expected, pd.DataFrame(expected), customers.to_numpy()):
        assert_array_equal(read(nameless, like=like)[1].values, expected)
    assert_array_equal(read(customers, like=read(expected)[0])[1].values, expected)
    with pytest.raises(ValueError, match="no column 'lipid'"):
        read(customers.drop(columns="lipid"), like=like)
    with pytest.raises(ValueError, match="has 2 columns"):
        read(expected[:, :2], like=like)


@pytest.mark.parametrize("type_", [pa.list_(pa.float32()), pa.list_(pa.float32(), 5)])
def test_a_list_column_is_an_array(type_, read, tmp_path):
    if pa.types.is_fixed_size_list(type_) and int(pa.__version__.split(".")[0]) < 26:
        pytest.skip("This pyarrow cannot read a missing list of fixed size from Parquet.")
    vectors = np.random.default_rng(0).random((90, 5), np.float32)
    table = pa.table({"doc_id": range(90), "embedding": pa.array([*vectors[:-1], None], type_)})
    vectors[-1] = np.nan
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=40)
    schema, rows = read(tmp_path / "a.parquet")
    assert (schema.is_table, schema.dtype, schema.id_column) == (False, "float32", "doc_id")
    assert_array_equal(rows.values, vectors)
    for new in (table, vectors, table.rename_columns(["doc_id", "vector"])):
        assert_array_equal(read(new, like=schema)[1].values, vectors)
    assert read(table.append_column("x", [np.ones(90)]))[0].features[-2:] == ("embedding[4]", "x")


@pytest.mark.parametrize("width", [3, 70])
@pytest.mark.parametrize("giant", [False, True])
def test_row_groups_of_any_shape(width, giant, monkeypatch, read, tmp_path):
    monkeypatch.setattr(columnar, "_DECODED_BYTES", 500)
    if giant:
        monkeypatch.setattr(columnar, "GIANT_GROUP_BYTES", 100)
        monkeypatch.setattr(columnar, "_STRIPE_BYTES", 9000)
    values = np.random.default_rng(0).random((100, width), np.float32)
    pd.DataFrame(values).add_prefix("x").assign(id=range(100)).to_parquet(tmp_path / "a.parquet", row_group_size=64)
    assert bool(open_source(tmp_path / "a.parquet").parts) == giant
    _, rows = read(tmp_path / "a.parquet")
    assert_array_equal(rows.values, values)
    assert rows.extra["id"].to_pylist() == list(range(100))


def test_hive_partitions_are_categories(read, customers, tmp_path):
    customers.to_parquet(tmp_path, partition_cols=["city"])
    schema, rows = read(tmp_path)
    assert schema.carried == ("city",)
    assert rows.extra.sort_by("customer_id")["city"].to_pylist() == list(customers.city)


def test_a_window_pickles_to_its_own_rows(customers):
    table = pd.concat([customers] * 500, ignore_index=True)
    assert len(pickle.dumps(open_source(table).window(500, 510))) < 4000


def test_numbers_that_dask_declares_as_text_are_not_passed_over(read, customers):
    frame = dd.from_pandas(customers.assign(store_id="12", size=["?", *map(str, range(119))]), npartitions=2)
    with pytest.raises(ValueError, match=r"'size' .* declared as text"):
        read(frame)
    assert_array_equal(read(frame, columns="size")[1].values[:, 0], [np.nan, *range(119)])
