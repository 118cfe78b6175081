"""The exports of databases, warehouses, surveys and statistics packages."""

import pickle
import sqlite3
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

import skewless as sk

TABLE = pd.DataFrame({"x": np.arange(30) / 4, "y": np.arange(30) % 2})


def column(cells, name="x", **how):
    return sk.read(pd.DataFrame({name: cells, "y": 1}), "y", **how)


@pytest.mark.parametrize(
    ("pattern", "scale"),
    [
        ("{:.2f} EUR", 1),
        ("{:.2f}ms", 1),
        ("R${:.2f}", 1),
        ("USD {:,.2f}", 1),
        ("({:.2f} kg)", -1),
        ("{:.2f} °C", 1),
        ("{:.2f} widgets", 1),
    ],
)
def test_an_amount_with_one_unit_is_a_number(pattern, scale):
    values = np.arange(1, 30) * 101.25
    assert column([pattern.format(value) for value in values]).X["x"].tolist() == list(
        scale * values
    )


def test_full_width_digits_are_digits():
    assert column(["\uff11\uff12\uff0e\uff15", "\uff13"]).X["x"].tolist() == [12.5, 3]


@pytest.mark.parametrize("units", [("ms", "s"), ("EUR", "USD"), ("kg", "lb")])
def test_mixed_units_are_refused_by_name(units):
    with pytest.raises(sk.InputError, match="row 2: 'x' mixes units"):
        column([f"{number}.5 {units[number % 2]}" for number in range(30)])


@pytest.mark.parametrize(
    "cells",
    [["1 year", "6 months"] * 15, ["10A", "10B", "4C"] * 10, [f"CAD{n}" for n in range(30)]],
)
def test_codes_and_a_few_categories_are_not_amounts(cells):
    assert column(cells).kinds["x"] != "number"


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("24MAY2024", "2024-05-24"),
        ("24MAY2024:05:19:21", "2024-05-24 05:19:21"),
        ("24-MAY-24 05.19.21.000000 PM", "2024-05-24 17:19:21"),
        ("24/May/24 12:19 AM", "2024-05-24 00:19"),
        ("2024-05-24-05.19.21.250000", "2024-05-24 05:19:21.25"),
        ("[24/May/2024:05:19:21 -0700]", "2024-05-24 12:19:21"),
        ("Fri May 24 2024 10:00:00 GMT+0200 (Central European Summer Time)", "2024-05-24 08:00"),
        ("Fri May 24 05:00:00 EDT 2024", "2024-05-24 09:00"),
        ("2024-05-24 05:00:00 Europe/Paris", "2024-05-24 03:00"),
        ("1-Mar-70", "1970-03-01"),
        ("1-Mar-68", "2068-03-01"),
    ],
)
def test_the_dates_of_other_programs(cell, moment):
    parsed = column([cell] * 9 + ["0000-00-00"]).X["x"]
    assert parsed[0] == pd.Timestamp(moment)
    assert pd.isna(parsed[9])


def test_a_time_is_not_taken_for_a_missing_year():
    with pytest.raises(sk.InputError, match="is not one"):
        column(["May 24 05:00:00"], kinds={"x": "date"})


def test_ambiguous_zone_letters_are_refused_and_a_pattern_reads_the_rest():
    with pytest.raises(sk.InputError, match="'IST' in 'x' does not name one time zone"):
        column(["2024-05-24 05:00 IST"])
    data = column(["2024-145", "2024-001"] * 6, date_format="%Y-%j")
    assert data.X["x"][0] == pd.Timestamp("2024-05-24")
    assert data.schema.read({"x": "2023-032"}).features.cells("x")[0] == np.datetime64("2023-02-01")


@pytest.mark.parametrize("cells", [["0", "1", r"\N"], ["ok", "bad", r"\N"], ["a|b", "a", r"\N"]])
def test_the_null_of_databases_is_no_label(cells):
    data = sk.read(TABLE.assign(y=cells * 10), "y", blank_labels="unknown")
    assert r"\N" not in data.label_names
    assert data.Y.isna().all(axis=1).sum() == 10


@pytest.mark.parametrize(
    "classes",
    [
        ["under $1,000", "$1,000 to $5,000", "over $5,000"],
        ["Yes, confirmed", "Yes", "No, cleared"],
        ["True,", "False,", "Maybe"],
        ["Smith, J", "Jones, J", "Brown, A"],
    ],
)
def test_parts_that_never_recombine_are_not_tags(classes):
    assert set(sk.read(TABLE.assign(y=classes * 10), "y").label_names) == set(classes)


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: lines.insert(
            1, 'How much?,Why?\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"'
        ),
        lambda lines: lines.insert(1, "[mm],"),
        lambda lines: lines.insert(1, "$,"),
        lambda lines: lines.insert(1, "Length of the part,Whether it failed"),
        lambda lines: lines.insert(12, "\ufeffx,y"),
        lambda lines: lines.extend(["", "(30 rows affected)", "", "Completion time: 2024-05-24"]),
        lambda lines: lines.append("30 rows selected.,"),
    ],
)
def test_rows_that_are_not_data_are_left_out(file, change):
    lines = TABLE.to_csv(index=False).splitlines()
    change(lines)
    path = file("t.csv", "\n".join(lines) + "\n")
    data = sk.read(path, "y")
    pd.testing.assert_frame_equal(data.X.join(data.Y), TABLE, check_dtype=False)
    assert sum(map(len, data.schema.read_chunks(path))) == len(TABLE)


def test_keys_are_ids_and_counts_are_not():
    random = np.random.default_rng(0)
    keys = random.choice(10**6, 30, replace=False)
    named = {"policy_number": keys, "CLIENTNUM": keys + 1, "rownames": np.sort(keys)}
    table = TABLE.assign(**named, ticket=random.permutation(30) + 500, price=keys, page_no=keys % 5)
    ids = [name for name, kind in sk.read(table, "y").kinds.items() if kind == "id"]
    assert ids == [*named, "ticket"]


def test_resampling_keeps_the_cells_of_original_rows_and_invents_no_code(tmp_path):
    table = TABLE.assign(
        zip=np.resize(["07030", "94110", "00501", "60601"], 30),
        when=[f"2024-05-{day + 1:02} 05:00:00+09:00" for day in range(30)],
        price=[f"{number},50 EUR" for number in range(30)],
        y=(np.arange(30) % 5 == 0).astype(int),
        z=1,
    ).astype({"x": str})
    sk.write(sk.resample(sk.read(table, "y,z"), "mlsmote"), tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert len(written) > 30
    kept = ["zip", "when", "price"]
    assert written[kept][:30].to_dict("list") == table[kept].to_dict("list")
    assert set(written["zip"]) == set(table["zip"])
    assert sk.read(tmp_path / "out.csv", "y").X["price"].between(0, 30).all()


@pytest.mark.parametrize(
    ("marker", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/a", "Hudi"),
    ],
)
def test_a_folder_with_a_log_of_versions_is_refused_by_name(tmp_path, marker, name):
    (tmp_path / marker).parent.mkdir()
    (tmp_path / marker).touch()
    TABLE.to_parquet(tmp_path / "data", partition_cols="y")
    for folder in (tmp_path, tmp_path / "data"):
        with pytest.raises(sk.InputError, match=name):
            sk.read(folder, "y")


def test_spark_timestamps_and_partitions_keep_their_values(tmp_path):
    (tmp_path / "store=007").mkdir()
    table = pa.table({"until": [datetime(9999, 12, 31), datetime(2024, 1, 1)], "y": [0, 1]})
    parquet.write_table(
        table, tmp_path / "store=007/a.parquet", use_deprecated_int96_timestamps=True
    )
    data = sk.read(tmp_path, "y")
    assert data.X["until"].dt.year.tolist() == [9999, 2024]
    assert data.table.column("store").tolist() == ["007", "007"]


def test_a_frame_with_arrow_types_is_read_as_its_parquet_file_would_be():
    table = pa.table(
        {
            "vector": [[0.5, 1.5], [2.5, 3.5]],
            "parts": [["pump"], ["pump", "valve"]],
            "half": pa.array(np.array([0.5, 2], np.float16)),
            "y": [["leak"], ["leak", "rust"]],
        }
    )
    data = sk.read(table.to_pandas(types_mapper=pd.ArrowDtype), "y")
    assert data.X.to_numpy().tolist() == [[0.5, 1.5, 1, 0, 0.5], [2.5, 3.5, 1, 1, 2]]
    assert data.Y.to_dict("list") == {"leak": [1, 1], "rust": [0, 1]}


@pytest.mark.parametrize("ending", ["sav", "dta", "xpt"])
def test_the_files_of_statistics_packages(tmp_path, ending):
    table = pd.DataFrame({"age": [30, 99, 50.0], "sex": [1, 2, 1], "y": [0, 1, 1]})
    path = str(tmp_path / f"t.{ending}")
    labels = {"variable_value_labels": {"sex": {1: "male", 2: "female"}}}
    if ending == "sav":
        pyreadstat.write_sav(table, path, missing_ranges={"age": [99]}, **labels)
    elif ending == "dta":
        coded = table.astype({"age": object}).replace({99: "a"})
        pyreadstat.write_dta(coded, path, missing_user_values={"age": ["a"]}, **labels)
    else:
        pyreadstat.write_xport(table.replace({99: np.nan}), path)
    data = sk.read(path, "y")
    assert data.X["age"].fillna(-1).tolist() == [30, -1, 50]
    assert data.X["sex"].tolist() == ([1, 2, 1] if ending == "xpt" else ["male", "female", "male"])
    (tmp_path / f"cut.{ending}").write_bytes(b"x,y\n1,0\n")
    with pytest.raises(sk.InputError, match="not a whole"):
        sk.read(tmp_path / f"cut.{ending}", "y")


def test_an_sqlite_file_with_one_table(tmp_path):
    with sqlite3.connect(tmp_path / "t.db") as base:
        TABLE.to_sql('odd "name"', base, index=False)
        assert sk.read(tmp_path / "t.db", "y").X["x"].tolist() == TABLE["x"].tolist()
        TABLE.to_sql("more", base, index=False)
    with pytest.raises(sk.InputError, match=r"holds 'more'.*#NAME"):
        sk.read(tmp_path / "t.db", "y")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.csv", pickle.dumps([1]), "pickle, which is never opened"),
        ("t.pkl", pickle.dumps([1], protocol=0), "pickle, which is never opened"),
        ("t.h5", b"\x89HDF\r\n\x1a\n", "an HDF5 file"),
        ("t.avro", b"Obj\x01\x04", "an Avro file"),
        ("t.pdf", b"%PDF-1.7", "a PDF"),
    ],
)
def test_other_binary_files_are_named(file, name, content, words):
    with pytest.raises(sk.InputError, match=words):
        sk.read(file(name, content), "y")


def test_infinity_is_missing_with_a_note(file):
    data = sk.read(file("t.csv", TABLE.to_csv(index=False).replace("0.25,", "Infinity,", 1)), "y")
    assert data.X["x"].isna().tolist() == [row == 1 for row in range(30)]
    assert "Infinite" in data.origin.notes[0]
    model = sk.train(data, "plain", split="random")
    with pytest.warns(UserWarning, match="Infinite"):
        assert model.predict_scores({"x": -np.inf}).equals(model.predict_scores({"x": None}))


def test_tags_may_be_spread_over_columns():
    table = TABLE.assign(tag_1=["Bug", "Billing", ""] * 10, tag_2=["Billing", "", ""] * 10)
    data = sk.read(table.drop(columns="y"), "tag_*")
    assert data.Y.sum().to_dict() == {"Billing": 20, "Bug": 10}
    written = TABLE[["x"]].join(data.codec.encode(data.Y.to_numpy()))
    assert sk.read(written, "tag_*").Y.equals(data.Y)


def test_a_table_of_ids_and_labels_can_be_profiled(file, run):
    path = file("t.csv", TABLE.assign(x=[f"img_{n:03}.jpg" for n in range(30)]).to_csv(index=False))
    assert "30 rows" in run("profile", path, "--labels", "y").out
    assert "ID" in run("train", path, "--labels", "y", "-o", path.with_suffix(".skw"), code=2).err


def test_every_column_of_codes_is_named_at_once():
    codes = [*map(str, range(100, 129)), "V57"]
    with pytest.raises(sk.InputError, match=r"'a' holds numbers.* also in 'b', 'c'"):
        sk.read(TABLE.assign(a=codes, b=codes, c=codes), "y")


def test_a_stray_answer_is_named_with_both_remedies(file):
    table = TABLE.assign(y=["Yes", "No"] * 14 + ["No", "not yet"])
    with pytest.raises(sk.InputError, match=r"line 31: .*'not yet'.*`unknown`.*`positive`"):
        sk.read(file("t.csv", table.to_csv(index=False)), "y")


@pytest.mark.parametrize("labels", ["y", "deep"])
@pytest.mark.parametrize("innermost", ['"a"', "1"])
def test_deep_nesting_is_refused_with_its_place(file, innermost, labels):
    deep = "[" * 31 + innermost + "]" * 31
    with pytest.raises(sk.InputError, match="limit of 30 deep") as refusal:
        sk.read(file("t.jsonl", f'{{"deep": ["a"], "y": 1}}\n{{"deep": {deep}, "y": 0}}'), labels)
    assert (refusal.value.file, refusal.value.line) == ("t.jsonl", 2)


def test_numbered_classes_are_in_numeric_order():
    data = sk.read(TABLE.assign(y=np.arange(30) % 12), "y")
    assert data.codec.values == [str(number) for number in range(12)]


def test_a_file_that_someone_has_only_begun_to_tag_is_asked_about():
    table = pd.DataFrame({"x": np.arange(200) / 7, "tags": ["a", "a|b", ""] * 10 + [""] * 170})
    with pytest.raises(sk.InputError, match=r"Only rows 1 to 29 of 200.*`blank_labels="):
        sk.read(table, "tags")
    assert sk.read(table, "tags", blank_labels="no").Y.notna().all(axis=None)
    assert len(sk.read(table.sample(frac=1, random_state=0), "tags")) == 200


def test_a_model_is_not_written_over_a_table(file):
    model = sk.train(sk.read(TABLE, "y"), "plain")
    table = file("keep.csv", "x,y\n1,0\n")
    with pytest.raises(sk.InputError, match="is not a model"):
        model.save(table)
    assert table.read_text() == "x,y\n1,0\n"


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl", "arff"])
def test_a_full_disk_is_named_with_its_file(tmp_path, ending):
    resource = pytest.importorskip("resource")
    table = pd.DataFrame(np.random.default_rng(0).random((2000, 5))).add_prefix("x")
    sk.write(table[:1], tmp_path / f"out.{ending}")
    before = (tmp_path / f"out.{ending}").read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(sk.InputError, match=f"out.{ending} cannot be written .*too large"):
            sk.write(table, tmp_path / f"out.{ending}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
