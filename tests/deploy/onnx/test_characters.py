import hashlib

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from skewless.columns.rare import hashed
from skewless.deploy.onnx import characters
from skewless.deploy.onnx.characters import Characters
from skewless.deploy.onnx.hashing import hash_of, hashes

letters = st.characters(exclude_categories=["Cs", "Cn", "Co"]) | st.sampled_from("ab ")
strings = st.lists(st.text(letters, max_size=40), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def spell(compiled):
    return compiled(lambda cells: Characters.of(cells).codes, object)


@pytest.fixture(scope="module")
def hash_all(compiled):
    def hash_all(cells):
        text = Characters.of(cells)
        return hashes(text.codes, *text.spans())

    return compiled(hash_all, object)


@given(strings)
@example(["", " ", "a\0b\0", "\x7f\x80\ud7ff\ue000\uffff\U00010000\U0003347f\U000e0001\U000e01ef"])
def test_the_graph_reads_the_characters_of_any_strings(spell, cells):
    assert "".join(map(chr, spell(cells))) == "".join(f"{cell} " for cell in cells)


@given(strings)
@example(["a" * length for length in (0, 1, 63, 64, 65, 128, 129)])
def test_the_graph_hashes_as_hashlib_does(hash_all, cells):
    digests = [hashlib.blake2s(cell.encode(), digest_size=6).digest() for cell in cells]
    assert hash_all(cells).tolist() == [int.from_bytes(one, "little") for one in digests]


def test_a_name_has_one_hash_whether_or_not_the_model_spells_it(hash_all):
    assert hash_of("kowalski") == hash_of(hashed("kowalski")) == hash_all(["kowalski"])[0]


@pytest.mark.parametrize("cell", ["a\U00050000", "\U000f0000b"], ids=["unassigned", "private"])
def test_a_character_that_cannot_be_read_stops_the_run(spell, cell):
    with pytest.raises(Exception, match="Unicode has not assigned"):
        spell(["fine", cell])


def test_too_long_a_word_stops_the_run(compiled, monkeypatch):
    monkeypatch.setattr(characters, "LONGEST_WORD", 5)
    spell = compiled(lambda cells: Characters.of(cells).codes, object)
    assert "".join(map(chr, spell(["abcde fghij"]))) == "abcde fghij "
    with pytest.raises(Exception, match="over 5 characters without a space"):
        spell(["abcdef"])
