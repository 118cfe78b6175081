"""New rows mean what training's rows meant, however another tool has rewritten them."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import skewless as sk

pytestmark = pytest.mark.filterwarnings("ignore::skewless.InputWarning", "ignore:.*training rows")
ROWS = 120


def make_values():
    """Return the true values of a table in which every column moves the score."""
    random = np.random.default_rng(0)
    hours = pd.to_timedelta(random.integers(0, 24 * 360, ROWS), "h")
    return pd.DataFrame(
        {
            "amount": random.integers(1, 9_000, ROWS) + random.choice([0, 0.25, 0.125], ROWS),
            "when": pd.Timestamp("2024-01-01") + hours,
            "zip": random.choice(["02134", "94110", "00501"], ROWS),
            "dose": random.choice(["250.10", "0.1", "12.50"], ROWS),
            "foreign": random.random(ROWS) < 0.4,
            "job": random.choice(["cook", "clerk", None], ROWS),
            "note": random.choice(
                ["café crème très cher", "thé glacé à côté", "une bière là"], ROWS
            ),
            "fraud": (random.random(ROWS) < 0.3).astype(int),
        }
    )


def swap_marks(text):
    return text.translate(str.maketrans(",.", ".,"))


def booleans(yes, no):
    return lambda flags: flags.map({True: yes, False: no})


def dates(pattern):
    return lambda moments: moments.dt.strftime(pattern)


#: Each column's spellings.
SPELLINGS = {
    "amount": {
        "typed": lambda values: values,
        "point": lambda values: values.map("{:.4f}".format),
        "grouped point": lambda values: values.map("{:,.4f}".format),
        "comma": lambda values: values.map("{:.4f}".format).map(swap_marks),
        "grouped comma": lambda values: values.map("{:,.4f}".format).map(swap_marks),
        "euros": lambda values: values.map("€{:.4f}".format),
        "code": lambda values: values.map("{:.4f} EUR".format),
    },
    "when": {
        "typed": lambda moments: moments,
        "iso": dates("%Y-%m-%dT%H:%M:%S"),
        "day first": dates("%d/%m/%Y %H:%M"),
        "month first": dates("%m/%d/%Y %I:%M %p"),
        "sas": dates("%d%b%Y:%H:%M:%S"),
        "zone": dates("%Y-%m-%d %H:%M:%S+00:00"),
        "tokyo": lambda moments: moments.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        "seconds": lambda moments: moments.astype("datetime64[s]").astype("int64"),
        "milliseconds": lambda moments: moments.astype("datetime64[ms]").astype("int64"),
    },
    "zip": {"text": lambda codes: codes, "typed": lambda codes: codes.astype(int)},
    "dose": {
        "text": lambda codes: codes,
        "typed": lambda codes: codes.astype(float),
        "single": lambda codes: codes.astype(np.float32).astype(float),
    },
    "foreign": {
        "typed": lambda flags: flags,
        "digits": booleans(1, 0),
        "words": booleans("Yes", "no"),
        "letters": booleans("t", "f"),
    },
    "job": {word: lambda jobs, word=word: jobs.fillna(word) for word in ("", "NA", "NULL", "None")},
    "note": {form: lambda notes, form=form: notes.str.normalize(form) for form in ("NFC", "NFD")},
}
KINDS = {"when": "date", "zip": "category", "dose": "category", "note": "text"}
spellings = st.fixed_dictionaries(
    {name: st.sampled_from(list(SPELLINGS[name])) for name in SPELLINGS}
)


def respelt(values, chosen):
    return values.assign(
        **{name: SPELLINGS[name][way](values[name]) for name, way in chosen.items()}
    )


@pytest.mark.slow
@settings(max_examples=25)
@given(spellings, spellings, st.sampled_from(["csv", "jsonl", "frame", "dicts"]))
def test_a_respelt_table_scores_the_same_or_is_refused_by_name(tmp_path, before, after, source):
    values = make_values()
    training = respelt(values, before)
    model = sk.train(sk.read(training, "fraud", kinds=KINDS), "plain", split="random")
    new = respelt(values, after)
    if source == "csv":
        new.to_csv(new := tmp_path / "new.csv", index=False, sep=";")
    elif source == "jsonl":
        typed = new["when"].dtype.kind == "M"
        new = new.astype({"when": str}) if typed else new
        new.to_json(
            new := tmp_path / "new.jsonl", orient="records", lines=True, double_precision=15
        )
    elif source == "dicts":
        new = new.to_dict("records")
    zones = [way["when"] in ("zone", "tokyo") for way in (before, after)]
    if zones[0] != zones[1] and "seconds" not in before["when"] + after["when"]:
        with pytest.raises(sk.InputError, match="time zone") as refusal:
            model.predict_scores(new)
        assert refusal.value.column == "when"
    else:
        assert_allclose(model.predict_scores(new), model.predict_scores(training), atol=1e-9)


def trained(file, column, cells, separator=",", **how):
    table = pd.DataFrame({column: cells, "y": np.arange(len(cells)) % 2})
    path = file("train.csv", table.to_csv(index=False, sep=separator))
    return sk.train(sk.read(path, "y", **how), "plain", split="random")


def parsed(model, **row):
    return model.schema.read(row).features.frame().iloc[0, 0]


def test_the_decimal_mark_that_training_showed_settles_a_lone_cell(file, tmp_path):
    trained(file, "x", ["8.179,29", "12,5"] * 6, ";").save(tmp_path / "m.skw")
    model = sk.load(tmp_path / "m.skw")
    assert [parsed(model, x=cell) for cell in ("8.200", "8,200", "8.25", 8.125)] == [
        8200,
        8.2,
        8.25,
        8.125,
    ]


def test_thousands_are_not_assumed_where_training_had_none(file):
    model = trained(file, "x", ["1.25", "12.5"] * 6)
    assert parsed(model, x="1.250") == 1.25
    with pytest.raises(sk.InputError, match="decimal or may be thousands"):
        model.predict({"x": "1,250"})


def test_the_order_of_day_and_month_that_training_showed_settles_a_lone_cell(file):
    for cells, month in ((["20/01/2024", "04/04/2024"], 3), (["01/20/2024", "04/04/2024"], 5)):
        model = trained(file, "day", cells * 6)
        assert parsed(model, day="05/03/2024").month == month
        assert parsed(model, day="05.03.2024").month == 3


def test_another_unit_is_refused_with_its_place(file):
    model = trained(file, "x", [f"{number}.5 EUR" for number in range(12)])
    with pytest.raises(sk.InputError, match="is in 'usd'") as refusal:
        model.predict(file("new.csv", "x,z\n,1\n$4.50,2\n"))
    assert (refusal.value.file, refusal.value.line, refusal.value.column) == ("new.csv", 3, "x")


def test_codes_that_only_their_spelling_tells_apart_are_not_guessed(file):
    model = trained(file, "icd", ["250.1", "250.10", "07", "007"] * 5, kinds={"icd": "category"})
    assert parsed(model, icd="250.10") == "250.10"
    for lost in (250.1, "7"):
        with pytest.raises(sk.InputError, match="may be any of training's categories"):
            model.predict({"icd": lost})


def test_letters_are_not_taken_for_booleans(file):
    assert parsed(trained(file, "sex", ["F", "M"] * 6), sex="no") == "no"


def test_a_column_that_was_empty_is_not_needed():
    table = pd.DataFrame({"x": np.arange(20) / 7, "payer": None, "y": np.arange(20) % 2})
    model = sk.train(sk.read(table, "y", kinds={"payer": "number"}), "plain")
    assert model.feature_names == ["x"]
    assert model.predict_scores({"x": 1, "payer": "AB"}).equals(model.predict_scores({"x": 1}))


def test_an_older_model_also_reads_decomposed_accents_as_composed(request):
    model = sk.load(request.config.rootpath / "tests/models/format-4.skw")
    row = pd.read_csv(request.config.rootpath / "tests/models/format-4.csv").iloc[0].to_dict()
    name = next(name for name, kind in model.schema.kinds.items() if kind == "text")
    decomposed = row | {name: unicodedata.normalize("NFD", "café")}
    assert model.schema.read(decomposed).features.cells(name)[0] == "café"


@pytest.mark.parametrize(
    ("before", "how", "after"),
    [
        (["ok", "fraud"], {"positive": "fraud"}, [0, 1]),
        (["ok", "fraud"], {"positive": "fraud"}, ["fraud", "Fraudulent"]),
        (["ok", "fraud"], {}, ["ok", "bad"]),
        (["no", "yes"], {"positive": "yes"}, ["ok", "fraud"]),
        (["leak", "leak|rust", "rust"], {}, ["L", "L|R"]),
        (["leak", "leak|rust", "rust"], {}, ["leaks", "rust"]),
    ],
)
def test_labels_that_are_spelt_otherwise_are_refused(before, how, after):
    table = pd.DataFrame({"x": np.arange(24) / 7, "y": np.resize(before, 24)})
    model = sk.train(sk.read(table, "y", **how), "plain", split="random")
    with pytest.raises(sk.InputError, match="which training never saw"):
        sk.evaluate(model, table.assign(y=np.resize(after, 24)))


def test_a_new_class_beside_the_known_ones_is_a_negative_with_a_note():
    table = pd.DataFrame({"x": np.arange(24) / 7, "y": np.resize(["ok", "fraud"], 24)})
    model = sk.train(sk.read(table, "y", positive="fraud"), "plain", split="random")
    result = sk.evaluate(
        model, table.assign(x=table["x"] + 0.01, y=np.resize(["fraud", "refund"], 24))
    )
    assert "'refund'" in result.notes[0]
    assert result.to_frame()["positives"].tolist() == [12]


def test_labels_of_one_and_blank_are_asked_about():
    table = pd.DataFrame({"x": np.arange(24) / 7, "y": np.arange(24) % 2})
    model = sk.train(sk.read(table, "y"), "plain", threshold=-1e9, split="random")
    new = table.assign(x=table["x"] + 0.01, y=table["y"].replace(0, np.nan))
    with pytest.raises(sk.InputError, match="what a blank means"):
        sk.evaluate(model, new)
    assert sk.evaluate(model, new, blank_labels="no").to_frame()["precision"].tolist() == [0.5]
