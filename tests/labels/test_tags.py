import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skewless as sk

NAMES = ["crack", "leak", "rust"]
ROWS = [["leak"], ["leak", "rust"], ["rust"], ["crack", "leak", "rust"], ["crack"], []]


def postgres(tags):
    quoted = ['"' + tag.replace("\\", "\\\\").replace('"', '\\"') + '"' for tag in tags]
    return "{" + ",".join(t if t.isalpha() else q for t, q in zip(tags, quoted, strict=True)) + "}"


#: These can spell any name.
QUOTING = {
    "json": json.dumps,
    "list": repr,
    "tuple": lambda tags: repr(tuple(tags)),
    "set": lambda tags: repr(set(tags)),
    "frozenset": lambda tags: repr(frozenset(tags)),
    "numpy": lambda tags: str(np.array(tags)),
    "numpy's repr": lambda tags: repr(np.array(tags, dtype=object)),
    "numpy's scalars": lambda tags: repr(list(np.array(tags))),
    "postgres": postgres,
    "r": lambda tags: f"c({json.dumps(tags, ensure_ascii=False)[1:-1]})",
    "weights": lambda tags: repr(dict.fromkeys(tags, 50.0)),
    "flags": lambda tags: json.dumps(dict.fromkeys(tags, True)),
    "counter": lambda tags: repr(Counter(tags)),
    "objects": lambda tags: json.dumps([{"id": at, "name": t} for at, t in enumerate(tags)]),
    "spans": lambda tags: json.dumps([[0, 4, tag] for tag in tags]),
    "choices": lambda tags: json.dumps({"choices": tags}),
}
PLAIN = {
    "spaces": " ".join,
    "hashes": "#".join,
    "bars": "|".join,
    "bare list": lambda tags: f"[{', '.join(tags)}]",
    "bare tuple": lambda tags: f"({', '.join(tags)})" if tags else "",
    "quoted": lambda tags: repr(tags)[1:-1],
    "all flags": lambda tags: repr({name: int(name in tags) for name in NAMES}),
    "java map": lambda tags: "{" + ", ".join(f"{n}={n in tags}" for n in NAMES) + "}",
    "by id": lambda tags: json.dumps({f"/m/{at}": tag for at, tag in enumerate(tags)}),
    "label studio": lambda tags: json.dumps({"choices": tags}) if tags[1:] else "".join(tags),
}
VECTORS = {
    "list": str,
    "floats": lambda flags: str(np.array(flags, float)),
    "bools": lambda flags: str(np.array(flags, bool)),
    "json bools": lambda flags: json.dumps([bool(flag) for flag in flags]),
    "tuple": lambda flags: str(tuple(flags)),
    "signs": lambda flags: str([2 * flag - 1 for flag in flags]),
    "postgres": lambda flags: "{" + ",".join(map(str, flags)) + "}",
    "spaces": lambda flags: " ".join(map(str, flags)),
    "commas": lambda flags: ",".join(map(str, flags)),
    "bits": lambda flags: "".join(map(str, flags)),
}


def table(cells):
    return pd.DataFrame({"x": np.arange(len(cells)) / 2, "y": pd.Series(cells, dtype=object)})


def saved(folder, cells, suffix="csv"):
    path = folder / f"t.{suffix}"
    if suffix == "csv":
        table(cells).to_csv(path, index=False)
    elif suffix == "jsonl":
        table(cells).to_json(path, orient="records", lines=True)
    else:
        table(cells).to_parquet(path)
    return path


def tags_of(data):
    return [sorted(data.Y.columns[row == 1]) for row in data.Y.to_numpy()]


@pytest.mark.parametrize("way", QUOTING | PLAIN)
def test_each_spelling_gives_the_same_labels(tmp_path, way):
    data = sk.read(saved(tmp_path, [(QUOTING | PLAIN)[way](tags) for tags in ROWS]), "y")
    assert data.label_names == NAMES
    assert tags_of(data) == ROWS


TAGS = st.text("ab ,|#'\"\\é:", max_size=4).map(lambda middle: f"k{' '.join(middle.split())}z")


@given(
    st.lists(st.lists(TAGS, min_size=1, max_size=3, unique=True), min_size=1, max_size=4),
    st.sampled_from(sorted(QUOTING)),
)
def test_any_names_come_back_from_a_spelling_with_quotes(rows, way):
    data = sk.read(table([QUOTING[way](tags) for tags in rows]), "y")
    assert tags_of(data) == [sorted(tags) for tags in rows]


@given(
    st.lists(st.lists(st.sampled_from(["a", "b-c", "d_e", "7"]), unique=True), min_size=1),
    st.sampled_from([" ", "#", "+", "/", "::", "\t"]),
)
def test_tags_come_back_from_any_given_separator(rows, separator):
    data = sk.read(table([separator.join(tags) for tags in rows]), "y", tag_separator=separator)
    assert tags_of(data) == [sorted(tags) for tags in rows]


@given(
    st.lists(st.lists(st.integers(0, 1), min_size=4, max_size=4), max_size=5),
    st.sampled_from(sorted(VECTORS)),
)
def test_vectors_come_back_by_position(rows, way):
    rows = [[0, 1, 0, 0], *rows]
    data = sk.read(table([VECTORS[way](flags) for flags in rows]), "y")
    assert data.Y.to_numpy().tolist() == rows


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    "native",
    [
        list,
        lambda tags: {name: name in tags for name in NAMES},
        lambda tags: [{"name": tag, "id": 1} for tag in tags],
        lambda tags: [int(name in tags) for name in NAMES],
        lambda tags: [NAMES.index(tag) for tag in tags],
    ],
)
def test_native_containers(tmp_path, suffix, native):
    data = sk.read(saved(tmp_path, [native(tags) for tags in ROWS], suffix), "y")
    assert data.Y.to_numpy().tolist() == [[name in tags for name in NAMES] for tags in ROWS]


@pytest.mark.parametrize(
    "classes",
    [
        ["New York", "York", "New Jersey", "Jersey", "Boston"],
        ["very good", "good", "bad", "very bad"],
        ["light red", "dark red", "light blue", "dark blue", "light green", "dark green"],
        ["[0-10)", "(10, 20]", '5" pipe'],
        ["C#", "F#", "C"],
        ["room#1", "room#2", "room#3"],
        ["Injury (head, neck)", "Crohn's", "'90s", "kids'"],
    ],
)
def test_names_of_several_words_stay_classes(classes):
    data = sk.read(table(classes * 3), "y")
    assert (data.codec.kind, set(data.label_names)) == ("class", set(classes))


def test_tags_that_never_stand_alone_are_still_split():
    assert sk.read(table(["a b", "b c", "a c", "a b c"]), "y").label_names == ["a", "b", "c"]


def test_a_possible_separator_gets_a_hint():
    assert '`tag_separator="/"`' in sk.read(table(["a", "b", "a/b"]), "y").origin.notes[0]


def test_the_positive_class_may_have_a_comma():
    data = sk.read(table(["Rome, GA", "Rome, NY"]), "y", positive="Rome, NY")
    assert data.Y.to_dict("list") == {"Rome, NY": [0, 1]}


def test_a_guessed_separator_is_noted_and_can_be_overruled():
    cells = table(["0", "0 2", "10", "2 10"])
    data = sk.read(cells, "y")
    assert data.label_names == ["0", "2", "10"]
    assert "split into tags at each space" in data.origin.notes[0]
    assert len(sk.read(cells, "y", label_style="class").label_names) == 4


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("leak, rust]", "stray bracket or quote"),
        ("'leak, rust", "stray bracket or quote"),
        (r'"[\"leak\"]"', "stray bracket or quote"),
        ("[leak", "stray bracket or quote"),
        ("""["['leak'", "'rust']"]""", "stray bracket or quote"),
        ("['leak', 'ru", "not a whole list"),
        ('{"leak": 1', "not a whole list"),
        ('[{"id": 1, "colour": "red"}]', "names a tag"),
        ("[" * 500 + "]" * 500, "not a whole list"),
    ],
)
def test_a_sign_of_a_misread_is_refused_with_its_cell(cell, message):
    with pytest.raises(sk.InputError, match=f"row 2: .*{message}") as refusal:
        sk.read(table(["leak", cell]), "y")
    assert cell[:3] in str(refusal.value)


@pytest.mark.parametrize(
    ("last", "message"), [("[0, 1]", "has 2 values"), ("[0.2, 0.7, 0.1]", "must be 0/1")]
)
def test_a_vector_that_does_not_fit_is_refused(last, message):
    with pytest.raises(sk.InputError, match=f"row 3: .*{message}"):
        sk.read(table(["[0, 1, 0]", "[1, 1, 0]", last]), "y")


def test_unicode_forms_of_a_tag_are_one_label():
    data = sk.read(table(["Zürich|a", "Zürich", "Zu\u0308rich", "\uff3a\u00dcRICH"]), "y")
    assert data.Y.sum().to_dict() == {"a": 1, "Zürich": 4}
    assert "read as one" in data.origin.notes[0]
