import pickle
import sqlite3
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skewless.core.errors import InputError
from skewless.core.locations import Database, Pipe, location_of, may_hold_password

SHOP = "postgresql://ann@db:5432/shop"


@pytest.mark.parametrize(
    ("typed", "shown", "secrets"),
    [
        ("postgresql://ann:pw@db:5432/shop", SHOP, "password=pw"),
        ("postgres://ann:p@w#?x@db:5432/shop#t", f"{SHOP}#t", "password=p%40w%23%3Fx"),
        ("postgresql+psycopg2://ann:p%2Fw%zz@db:5432/shop", SHOP, "password=p%2Fw%25zz"),
        (
            f"{SHOP}?pass%77ord=a@b&sslmode=require#t",
            f"{SHOP}?sslmode=require#t",
            "pass%77ord=a%40b",
        ),
        (f"{SHOP}?sslkey=/k&sslpassword=pw", f"{SHOP}?sslkey=/k", "sslpassword=pw"),
        ("postgresql://db:5432?password=a@b", "postgresql://db:5432", "password=a%40b"),
        (
            "postgresql://a@b:pw@[::1]:1,db/shop",
            "postgresql://a%40b@[::1]:1,db/shop",
            "password=pw",
        ),
        ("postgresql:///shop?host=/run/pg", "postgresql:///shop?host=/run/pg", ""),
        (f"{SHOP}#select 'a:b@c/d#e'", f"{SHOP}#select 'a:b@c/d#e'", ""),
    ],
)
def test_a_url_is_parted_from_its_passwords(typed, shown, secrets):
    database = location_of(typed)
    assert (str(database), database.secrets) == (shown, secrets)
    assert location_of(shown) == database
    assert pickle.loads(pickle.dumps(database)).secrets == ""


FORMS = [
    "postgresql://ann:{}@db/shop",
    "postgresql://ann:{}@db:5432/shop?sslmode=require#orders",
    "postgresql://db/shop?password={}",
    "postgresql://db/shop?user=ann&password={}&sslmode=require",
    "mysql://ann:{}@db/shop",
    "host=db password={} user=ann",
]


@given(st.sampled_from(FORMS), st.text("@/#?:%&+ '\\é1", max_size=5))
def test_a_password_that_was_not_encoded_is_never_shown_in_part(form, middle):
    typed = form.format(f"Opening{middle}Closing")
    assert may_hold_password(typed)
    try:
        database = location_of(typed)
        shown = f"{database} {database!r} {database.name} {Path(database)}"
    except InputError as error:
        shown = str(error)
    assert "Opening" not in shown
    assert "Closing" not in shown


@given(
    st.sampled_from(FORMS[:4]), st.text(st.characters(min_codepoint=1, codec="utf-8"), min_size=1)
)
def test_an_encoded_password_reaches_the_driver_whole(form, password):
    url = location_of(form.format(quote(password, safe=""))).url()
    assert parse_qs(urlsplit(url).query)["password"] == [password]


def test_a_hash_in_a_file_name_is_only_that(tmp_path, file):
    odd = file("a.db#1.csv", "x\n1\n")
    assert location_of(str(odd)) == odd
    sqlite3.connect(tmp_path / "b#2").execute("CREATE TABLE t (x)")
    assert location_of(f"{tmp_path}/b#2#t#3") == Database("sqlite", f"{tmp_path}/b#2", "t#3")
    assert location_of(f"new.duckdb#SELECT {'1' * 5000}").query.startswith("SELECT 1")
    assert location_of("sqlite:////data/x#t") == Database("sqlite", "/data/x", "t")
    assert (location_of("-"), location_of("./-")) == (Pipe(), Path("-"))


def test_a_query_is_shown_on_one_line():
    query = "-- it's new\nSELECT  'a  -- b', /* why's */ x\nFROM t;\n"
    assert str(Database("sqlite", "a.db", query=query)) == "a.db#SELECT 'a  -- b', x FROM t"
    assert str(Database("duckdb", "a.db", query="FROM t")) == "a.db#(FROM t)"


def test_a_url_that_was_made_a_path_is_refused_unquoted():
    with pytest.raises(InputError, match=r"^A URL must start with postgresql://; in Python"):
        location_of(Path("postgresql://ann:pw@db/shop"))
