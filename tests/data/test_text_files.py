import csv
import gzip
import io
import random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from daskval.data import blocks, open_source, text_files


def with_line(text, at, line):
    lines = text.splitlines()
    return "\n".join([*lines[:at], line, *lines[at:]])


SPELLINGS = {
    "plain": lambda table: table.to_csv(index=False),
    "tabs": lambda table: table.to_csv(index=False, sep="\t"),
    "spaces": lambda table: table.to_csv(index=False, sep=" ", na_rep="NA").replace(" Tr", " \t Tr"),
    "decimal commas": lambda table: table.to_csv(index=False, sep=";", decimal=","),
    "thousands": lambda table: table.to_csv(index=False, float_format="{:,.2f}".format),
    "all quoted": lambda table: table.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "padded": lambda table: table.to_csv(index=False, sep="|").replace("|", ", "),
    "question marks": lambda table: table.to_csv(index=False, na_rep="?"),
    "old Mac": lambda table: table.to_csv(index=False, lineterminator="\r"),
    "Windows": lambda table: table.to_csv(index=False, lineterminator="\r\n").encode("cp1252"),
    "byte-order mark": lambda table: table.to_csv(index=False).encode("utf-8-sig"),
    "UTF-16": lambda table: table.to_csv(index=False, sep="\t").encode("utf-16"),
    "titles": lambda table: "Report,,,,\nYear,2024,,,\n,,,,\n" + table.to_csv(index=False),
    "comments": lambda table: "# a long remark here\n" * 150 + table.to_csv(index=False),
    "units": lambda table: with_line(table.to_csv(index=False), 1, ",,EUR,mg,"),
    "empty rows": lambda table: with_line(table.to_csv(index=False), 9, "\n  \n,,,,") + "\n,,,,\n\n",
    "totals": lambda table: table.to_csv(index=False) + "Total,,1000,99,\n",
    "totals and notes": lambda table: (
        table.to_csv(index=False) + "Total (120),,1000,99,\nAverage,,10,9,\nAs of May,,,,\n"
    ),
    "a source": lambda table: table.to_csv(index=False, lineterminator="\r\n") + "\r\nSource: census, 2020\r\n",
    "a row count": lambda table: table.to_csv(index=False) + "(120 rows)\n",
    "trailing separator": lambda table: table.to_csv(index=False, lineterminator="\n").replace("\n", ",\n"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_table(spelling, either_route, read, customers, expected, tmp_path):
    content = SPELLINGS[spelling](customers)
    (tmp_path / "a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    schema, rows = read(tmp_path / "a.csv")
    assert schema.features == ("income", "lipid", "active")
    assert_array_equal(rows.values, expected)
    assert rows.extra.to_pydict() == customers[["customer_id", "city"]].to_dict("list")


@pytest.mark.parametrize("options", [{}, {"delimiter": ","}, {"fmt": "%12.3f"}, {"header": "a b c"}])
def test_numpy_text_keeps_its_first_row(options, read, tmp_path):
    values = np.random.default_rng(0).normal(size=(30, 3)).round(3)
    np.savetxt(tmp_path / "a.txt", values, **options)
    assert_array_equal(read(tmp_path / "a.txt")[1].values, values)


@pytest.mark.parametrize("names", [[0, 1, 2], [2019, 2020, 2021], list(np.arange(400.5, 420, 1.5))])
def test_numbers_can_be_names(names, read, tmp_path):
    values = np.random.default_rng(0).normal(size=(30, len(names)))
    pd.DataFrame(values, columns=names).to_csv(tmp_path / "a.csv", index=False)
    assert_array_equal(read(tmp_path / "a.csv")[1].values, values)
    assert len(read(tmp_path / "a.csv", header=False)[1]) == 31


SHOPS = "name,a,b\n" + "".join(f"{name},{at}.5,{at * at}\n" for at, name in enumerate(["TotalEnergies", *"bcdefg"]))


@pytest.mark.parametrize("footer", ["Total,1,2\n", ",24.5,91\n", "Razem,24.5,91\n\nAll prices in EUR\n", "All,1,2"])
def test_totals_are_not_data(footer, read, tmp_path):
    (tmp_path / "a.csv").write_text(SHOPS + footer)
    schema, rows = read(tmp_path / "a.csv")
    assert len(rows) == 7
    assert any(note.startswith("Skipped") for note in schema.notes)


@pytest.mark.parametrize(
    ("last", "count"),
    [("h,24.5,90\n", 8), ("New York,,\n", 8), ("All,1,2\nh,1,2\nAll,3,4\n", 10), ('"h\n\nTotal, said she",1,2\n', 8)],
)
def test_last_rows_that_only_resemble_a_footer_stay(last, count, read, tmp_path):
    (tmp_path / "a.csv").write_text(SHOPS + last)
    assert len(read(tmp_path / "a.csv")[1]) == count


def test_placeholders_in_the_first_row_are_not_units(read, tmp_path):
    (tmp_path / "a.csv").write_text("name,a,b\nz,unknown,unknown\n" + "y,1,2\n" * 60)
    with pytest.raises(ValueError, match=r"row 1 .* holds 'unknown'"):
        read(tmp_path / "a.csv")


def test_serial_numbers_and_dates_written_as_numbers_are_not_features(read, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(40), "OrderNo": rng.permutation(40), "cell_number": rng.integers(9, size=40)})
    table = table.assign(order_date=20240101 + rng.integers(28, size=40), sales_to_date=rng.uniform(1e4, 1e5, 40))
    table.to_csv(tmp_path / "a.csv", index=False)
    for data in (table, tmp_path / "a.csv"):
        schema = read(data)[0]
        assert (schema.features, schema.id_column) == (("x", "cell_number", "sales_to_date"), "OrderNo")
        assert "Dates are not clustered: 'order_date'." in schema.notes
    assert read(table, columns=["x", "order_date"])[0].features == ("x", "order_date")


def test_a_list_of_tags_does_not_set_the_separator(read, tmp_path):
    (tmp_path / "a.csv").write_text("x,tags\n" + "1.5,a;b;c;d;e\n" * 30)
    assert read(tmp_path / "a.csv")[0].features == ("x",)


def test_a_row_of_gaps_among_numbers_keeps_its_place(either_route, read, tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n,\n3,4\n")
    assert_array_equal(read(tmp_path / "a.csv")[1].values, [[1, 2], [np.nan, np.nan], [3, 4]])


@pytest.mark.parametrize("seed", range(6))
def test_parts_split_as_the_csv_module_does(seed, in_parts, monkeypatch, read, tmp_path):
    monkeypatch.setattr(blocks, "LOOK_BACK_BYTES", 300)
    rng = random.Random(seed)
    remarks = ['"a\n7,8,9\nb"', '"\n"', '""', '"""x"",\n"', '5" disk', '",\n,"', '"y\r\n""\n"""', "plain"]
    text = "x,remark,y\n" + "".join(f"{row}.5,{rng.choice(remarks)},{-row}\n" for row in range(600))
    (tmp_path / "a.csv").write_bytes(text.encode())
    oracle = list(csv.reader(io.StringIO(text, newline="")))[1:]
    assert len(open_source(tmp_path / "a.csv").parts) > 10
    _, rows = read(tmp_path / "a.csv")
    assert_array_equal(rows.values, [[float(x), float(y)] for x, _, y in oracle])
    assert rows.extra["remark"].to_pylist() == [remark.strip() or None for _, remark, _ in oracle]


def test_a_stray_word_is_placed(either_route, read, customers, monkeypatch, tmp_path):
    monkeypatch.setattr(text_files, "SMALL_BYTES", 2**14)
    monkeypatch.setattr(text_files, "_HEAD_BYTES", 2**12)
    table = pd.concat([customers] * 3, ignore_index=True).astype({"income": object})
    table.loc[340, "income"] = "ask Bob"
    table.to_csv(tmp_path / "export.csv", index=False)
    with pytest.raises(ValueError, match=r"export.csv: column 'income', row 341 .* 'ask Bob'"):
        read(tmp_path / "export.csv")


@pytest.mark.parametrize(
    ("text", "decimal", "first"),
    [('a,b\n"1,234",1\n"5,678",2\n', ".", 1234), ("a;b\n1.234;1\n5.678;2\n", ",", 1234), ("a\n1,25\n3,5\n", ",", 1.25)],
)
def test_ambiguous_numbers_ask_for_the_decimal_mark(text, decimal, first, read, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match="--decimal"):
        read(tmp_path / "a.csv")
    assert read(tmp_path / "a.csv", decimal=decimal)[1].values[0, 0] == first


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"a,b\n", "no rows"),
        ("a.csv", b"a,b\nx,y\nz,w\n", "no column of numbers"),
        ("a.csv", b"a,b,c\n1,2,3\n4,5,6\n7,8", "row 3 .* cut short"),
        ("a.csv", b'a,b\n1,x\n2,y\n3,"z', "never closed"),
        ("a.csv", random.Random(0).randbytes(3000), "neither text"),
        ("a.csv.gz", gzip.compress(b"a,b\n" + b"1,2\n" * 500)[:-12], "Cannot read"),
        ("a.jsonl", b'{"a": 1}\n{"a": 2}\n{"a"', "row 3 .* cut short"),
        *[
            (f"a.{suffix}", b"PAR1 and no more", "Cannot read")
            for suffix in ("parquet", "feather", "npy", "h5", "xlsx")
        ],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files_get_a_short_message(name, content, message, either_route, read, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message) as error:
        read(tmp_path / name)
    assert name in str(error.value) and len(str(error.value).replace(str(tmp_path), "")) < 300


def test_a_workbook_skips_its_cover_sheet(read, customers, expected, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        pd.DataFrame({"About": ["an export"]}).to_excel(writer, sheet_name="cover", index=False)
        customers.to_excel(writer, sheet_name="all", index=False, startrow=2, startcol=1)
        customers[:30].to_excel(writer, sheet_name="some", index=False)
    assert_array_equal(read(tmp_path / "a.xlsx")[1].values, expected)
    assert_array_equal(read(tmp_path / "a.xlsx", sheet="some")[1].values, expected[:30])
    with pytest.raises(ValueError, match="'cover', 'all', 'some'"):
        read(tmp_path / "a.xlsx", sheet="none")
