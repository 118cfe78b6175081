"""The graph's features are the model's own, to the last bit, since trees split on them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

import skewless as sk
from skewless.columns.keywords import KeywordEncoder
from skewless.columns.rare import is_hashed
from skewless.columns.text import fit_word_forms


def trained(kinds=None, **columns):
    frame = pd.DataFrame(columns)
    frame["y"] = np.arange(len(frame)) % 2
    data = sk.read(frame, "y", kinds=kinds)
    return sk.train(data, "plain", threshold=None, split="random"), data


def assert_same(both, **columns):
    rows = pd.DataFrame(columns)
    np.testing.assert_array_equal(both[0](rows), both[1](rows))


@pytest.fixture(scope="module")
def numbers(encodings):
    values = np.random.default_rng(0).normal(3, 7, (40, 3))
    return encodings(trained(a=values[:, 0], vector=list(values[:, 1:]))[0])


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.floats(-1e300, 1e300) | st.sampled_from([np.nan, np.inf, -np.inf]), min_size=1))
def test_numbers_and_vectors(numbers, values):
    assert_same(numbers, **{"a": values, "vector[0]": values[::-1], "vector[1]": 1.5})


@pytest.fixture(scope="module", params=[False, True], ids=["all", "recurring"])
def dates(encodings, request):
    model, _ = trained(when=pd.date_range("2020-01-01", periods=40, freq="107h"))
    (encoder,) = model.encoding.encoders
    return encodings(model, [encoder.recurring_only() if request.param else encoder])


@given(st.lists(st.none() | st.integers(-(10**16), 10**16), min_size=1))
def test_dates(dates, microseconds):
    assert_same(dates, when=np.array(microseconds, "datetime64[us]"))


def test_every_day_about_the_ends_of_centuries(dates):
    for year in (1899, 1969, 1999, 2099):
        days = np.arange(f"{year}-01", f"{year + 2}-04", dtype="datetime64[D]")
        assert_same(dates, when=np.append(days, days - np.timedelta64(1, "us")))


def test_milliseconds_in_the_place_of_seconds_stop_the_run(dates):
    milliseconds = np.array([1_700_000_000_000], "datetime64[s]").astype("datetime64[us]")
    with pytest.raises(Exception, match="'when' is not in seconds since 1970"):
        dates[0](pd.DataFrame({"when": milliseconds}))


COMMON = ["New York", "Zürich", "İzmir", "Straße", "ガス", "02134", "250.10", "7", "NA"]
RARE = ["Kowalski  Jr", "Åland", "Nguyễn", "한국", "00501", "0.50", "-3", "x" * 70]
SPELLINGS = [
    *(" new\tYORK ", "new\u00a0york", "ZU\u0308RICH", "zü\u200brich", "i\u0307zmir", "STRASSE"),
    *(
        "ｶﾞｽ",
        "2134",
        "2134.0",
        "+2134,00",
        "250.1",
        "7.00",
        "007",
        "\uff17",
        "",
        " ",
        "null",
        "None",
    ),
    *("kowalski jr", "\u212bland", "Nguye\u0302\u0303n", "\u1112\u1161\u11ab\u1100\u116e\u11a8"),
    *("501", "501.0", ".5", "0,5", "-03.0", "X" * 70),
]


@pytest.fixture(scope="module")
def places():
    cells = COMMON * 6 + RARE * 2
    answers = np.resize(["yes", "no", ""], len(cells))
    return trained({"place": "category"}, place=cells, answer=answers)[0]


@pytest.fixture(scope="module")
def categories(encodings, places):
    return encodings(places)


def test_every_spelling_that_the_model_understands_finds_its_category(places, categories):
    (encoder,) = [one for one in places.encoding.encoders if one.columns == ["place"]]
    assert sum(map(is_hashed, encoder.categories)) == len(RARE)
    cells = COMMON + RARE + SPELLINGS
    answers = np.resize(["True", " 0", "Y", "1.0", "n/a", "NO"], len(cells))
    assert_same(categories, place=cells, answer=answers)
    found = categories[0](pd.DataFrame({"place": cells, "answer": answers}))
    assert (found.sum(axis=1) == 2).all()


pieces = st.sampled_from([*COMMON, *RARE, *"  \t\u3000\u00ad0015.,-+tN"])
cells = st.lists(st.lists(pieces, max_size=3).map("".join), min_size=1, max_size=8)


@given(cells)
@example(["NA"])
def test_categories(categories, cells):
    assert_same(categories, place=cells, answer=cells)


def test_categories_of_old_models_ignore_only_case_and_spacing(encodings, places):
    encoders = [replace(one, normalise=False) for one in places.encoding.encoders]
    both = encodings(replace(places, reference=None), encoders)
    assert_same(both, place=COMMON + RARE + SPELLINGS, answer="yes")


def test_a_category_with_two_readings_stops_the_run_as_it_does_the_model(encodings):
    both = encodings(trained({"code": "category"}, code=["01", "001", "a"] * 6)[0])
    assert_same(both, code=["01", " 001", "A"])
    for encode in both:
        with pytest.raises(Exception, match="may be any of"):
            encode(pd.DataFrame({"code": ["1"]}))


CODES = [0, 7, -12, 250.01, 0.5, 4_000_000_123, 2**53 - 1, np.nan]


@pytest.mark.parametrize("rows_of_each", [2, 6], ids=["hashed", "spelt"])
@pytest.mark.parametrize("kind", ["number", "category", "text"])
def test_target_statistics(encodings, kind, rows_of_each):
    codes = np.array([*CODES, *range(1000, 1110)] * rows_of_each)
    others = np.array([*CODES, -0.0, 8, 250.1, 1 / 3, 1005, np.inf])
    if kind != "number":
        codes, others = ([f"{code:.16g}" for code in own] for own in (codes, others))
    model, _ = trained({"zip": kind}, zip=codes)
    both = encodings(model, [one for one in model.encoding.encoders if one.kind == "target"])
    assert_same(both, zip=others)
    assert both[0](pd.DataFrame({"zip": others[:7]}))[:, -1].all()


WORDS = ["Lost", "card's", "fees", "closing", "café", "ΟΔΟΣ", "x_1", "a", "?!", "語言", "🙂", "İş"]
RARE_WORDS = ["Kowalski", "Żółć"]


@pytest.fixture(scope="module", params=["text", "ngrams"])
def texts(encodings, request):
    random = np.random.default_rng(0)
    notes = [" ".join(random.choice(WORDS, 4)) for _ in range(60)] + RARE_WORDS * 2 + [""]
    model, data = trained({"note": request.param}, note=notes, size=random.random(len(notes)))
    encoders = model.encoding.encoders
    assert any(map(is_hashed, encoders[1].terms))
    if request.param == "text":
        keywords = KeywordEncoder.fit(data.features, ["note"], ["closed", "fee", "cards", "lost"])
        encoders = [*encoders[:2], *fit_word_forms(data.features, "note"), keywords]
    return encodings(model, encoders)


pieces = st.sampled_from([*WORDS, *RARE_WORDS, *"    \n\u00a0'’.Σse\u0301_", "CAFE\u0301", "NA"])


@given(st.lists(st.lists(pieces, max_size=12).map("".join), min_size=1, max_size=5))
@example([""])
@example([" n/A ", "?", "fee " * 90])
def test_text(texts, notes):
    assert_same(texts, note=notes, size=0.5)
