import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_edits import edit_encoder
from numpy.testing import assert_allclose, assert_array_equal
from rdkit import Chem
from rdkit.Chem import Descriptors, rdFingerprintGenerator

import skewless as sk
from skewless.columns import molecule as features
from skewless.columns.encoder import TableEncoder
from skewless.core import system as extras
from skewless.table.table import Table

CORES = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "c1ccsc1", "c1ccc2[nH]ccc2c1", "CCC.[Na+].[I-]"]
TAILS = ["C", "OC", "ClC", "BrCC", "[O-][N+](=O)", "C/C=C/", "C[C@H](N)", "OC(=O)", "N#C", "ClCO"]


@pytest.fixture(scope="module")
def screen():
    table = pd.DataFrame({"smiles": [tail + core for core in CORES for tail in TAILS]})
    return table.assign(toxic=table["smiles"].str.contains("Cl|Br").astype(int))


@pytest.fixture(scope="module")
def model(screen):
    return sk.train(sk.read(screen, "toxic", smiles="smiles"), "plain")


def spellings(smiles, seed):
    molecule = Chem.MolFromSmiles(smiles)
    (shuffled,) = Chem.MolToRandomSmilesVect(molecule, 1, randomSeed=seed)
    with_hydrogens = Chem.MolToSmiles(Chem.AddHs(molecule))
    Chem.Kekulize(molecule, clearAromaticFlags=True)
    return [f" {smiles} ", shuffled, with_hydrogens, Chem.MolToSmiles(molecule, kekuleSmiles=True)]


def assert_spelling_changes_nothing(encoding, smiles, seed):
    table = Table.of(pd.DataFrame({"smiles": spellings(smiles, seed)}))
    X = encoding.transform(table).toarray()
    assert_array_equal(X, X[[0] * len(X)], smiles)


@pytest.mark.slow
@given(st.sampled_from(TAILS), st.sampled_from(CORES), st.integers(1, 10**6))
def test_every_spelling_has_the_same_features(model, tail, core, seed):
    assert_spelling_changes_nothing(model.encoding, tail + core, seed)


@pytest.mark.slow
def test_spellings_of_real_molecules_have_the_same_features(public):
    table = pd.read_csv(public / "field" / "clintox.csv.gz").sample(120, random_state=0)
    encoding = TableEncoder.fit(sk.read(table, "CT_TOX", smiles="smiles"))
    for smiles in table["smiles"]:
        assert_spelling_changes_nothing(encoding, smiles, 1)


def test_the_features_are_those_of_rdkit(screen, model):
    fingerprint, descriptors = model.encoding.encoders
    table = Table.of(screen)
    molecules = [Chem.MolFromSmiles(Chem.CanonSmiles(smiles)) for smiles in screen["smiles"]]
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2)
    counts = pd.DataFrame(
        generator.GetSparseCountFingerprint(one).GetNonzeroElements() for one in molecules
    ).dropna(axis=1, thresh=2)
    assert set(counts) == set(fingerprint.identifiers)
    logs = np.log1p(counts[fingerprint.identifiers].fillna(0).to_numpy())
    expected = logs / np.sqrt(np.square(logs).sum(axis=1).mean())
    assert_allclose(fingerprint.transform(table).toarray(), expected)

    values = [getattr(Descriptors, name)(molecules[4]) for name in descriptors.descriptors]
    assert_allclose(features.molecule_features(table, "smiles")[4].descriptors, values)


def test_a_substructure_is_named_by_a_pattern_that_its_molecules_match(screen, model):
    fingerprint = model.encoding.encoders[0]
    X = fingerprint.transform(Table.of(screen)).tocsc()
    for at, group in enumerate(fingerprint.groups({})):
        for smiles in screen["smiles"][X[:, at].indices]:
            name = group.reason(smiles, None, None).fields["word"]
            pattern = Chem.MolFromSmarts(name.split()[0])
            assert Chem.MolFromSmiles(smiles).HasSubstructMatch(pattern), (name, smiles)


def test_a_giant_molecule_does_not_squeeze_the_others(screen):
    many = pd.concat([screen] * 20 + [pd.DataFrame({"smiles": ["C" * 150], "toxic": [0]})])
    data = sk.read(many, "toxic", smiles="smiles")
    encoder = TableEncoder.fit(data).encoders[1]
    weights = encoder.transform(data.features)[:, encoder.descriptors.index("MolWt")]
    assert weights[-1] == encoder.scale
    assert 0.95 <= weights[:-1].max() / encoder.scale <= 1  # the range is rounded outward


@pytest.mark.slow
def test_each_molecule_is_computed_once(screen, monkeypatch):
    computed = []
    compute = features.compute
    monkeypatch.setattr(features, "compute", lambda *a: computed.append(a[0]) or compute(*a))
    respelt = screen.assign(smiles=[spellings(smiles, 1)[1] for smiles in screen["smiles"]])
    data = sk.read(pd.concat([screen, respelt]), "toxic", smiles="smiles")
    sk.compare(data, ["plain", "nanuml-50"], folds=2)
    checked = {features.REFERENCE_MOLECULE, *features.VARIED_MOLECULES}
    computed = [smiles for smiles in computed if smiles not in checked]
    assert sorted(computed) == sorted(map(Chem.CanonSmiles, screen["smiles"]))


@pytest.mark.slow
@pytest.mark.parametrize("bad", ["C1CC", "C(C)(C)(C)(C)C", "C is a letter", "CCé", "C" * 501])
def test_a_string_that_is_no_molecule_is_missing_with_its_line(screen, model, tmp_path, capfd, bad):
    table = screen.copy()
    table.loc[[3, 5, 6, 40], "smiles"] = [bad, "", "N/A", bad]
    path = tmp_path / "a.csv"
    table.to_csv(path, index=False)
    message = "RDKit cannot read 'smiles' in 2 rows, so it is missing there: a.csv, line 5, 42."
    assert sk.read(path, "toxic", smiles="smiles").origin.notes == [message]
    assert message in sk.evaluate(model, path).notes
    assert [one.message for one in model.check(path).findings if one.kind == "unparsed"] == [
        message
    ]
    with pytest.warns(sk.InputWarning, match="line 5, 42"):
        scores = model.predict_scores(path)["toxic"]
    assert scores[3] == scores[5]
    assert capfd.readouterr().err == ""


def test_mistaken_arguments_are_named(screen, monkeypatch):
    with pytest.raises(sk.InputError, match="row 1: 'aspirin' is not SMILES, and nor is most"):
        sk.read(screen.assign(name="aspirin"), "toxic", smiles="name")
    with pytest.raises(sk.InputError, match="`smiles` must name one column"):
        sk.read(screen, "toxic", groups="scaffold")
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(sk.InputError, match=r"pip install '\.\[chemistry\]'"):
        sk.read(screen, "toxic", smiles="smiles")


def test_scaffolds_are_groups_unless_a_column_has_that_name(screen):
    data = sk.read(screen, "toxic", smiles="smiles", groups="scaffold")
    assert_array_equal(pd.factorize(data.groups)[0], np.arange(60) // 10)
    assert (data.groups[0], data.groups[-1]) == ("c1ccccc1", "")
    built = sk.Dataset(screen[["smiles"]], screen["toxic"], smiles="smiles", groups="scaffold")
    assert_array_equal(built.groups, data.groups)
    own = screen.assign(Scaffold=np.arange(60) % 4)
    data = sk.read(own, "toxic", smiles="smiles", groups="scaffold")
    assert_array_equal(data.groups, own["Scaffold"])


def test_a_column_that_looks_like_smiles_gets_a_hint_without_rdkit(screen, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert '`smiles="smiles"`' in sk.read(screen, "toxic").origin.notes[0]
    assert not sk.read(screen, "toxic", kinds={"smiles": "ngrams"}).origin.notes


@pytest.mark.parametrize(
    "cells",
    ["C1 C2 B12 S3", "CCSN PONS BOSS CON", "C6H12O6 H2O CO2 NaCl", "C-1001 C-1002 C-1011", "N S"],
)
def test_codes_words_and_formulas_get_no_hint(cells):
    table = pd.DataFrame({"x": cells.split()})
    assert not sk.Dataset(table, np.ones((len(table), 1))).origin.notes


def test_new_chemistry_is_a_finding(screen, model):
    assert not model.check(screen).findings
    strange = pd.DataFrame({"smiles": [f"FC(F)(F){'P(=S)' * n}[SiH3]" for n in range(1, 21)]})
    assert model.check(strange).findings[0].kind == "chemistry"


def test_a_saved_model_scores_and_explains_alike(screen, model, tmp_path):
    model.save(tmp_path / "m.skw")
    opened = sk.load(tmp_path / "m.skw")
    assert_array_equal(opened.predict_scores(screen), model.predict_scores(screen))
    reasons = opened.predict({"smiles": "ClCc1ccccc1"}, why=20)["toxic_why"][0]
    assert 'smiles has "[ClH0]"' in reasons
    assert 'smiles has "SlogP_VSA12" (high)' in reasons  # the surface of halogens
    assert "[ClH0]" in sk.explain(opened, screen).drivers["word"].tolist()


def test_another_rdkit_opens_a_model_or_says_why_not(model, tmp_path, monkeypatch):
    path = tmp_path / "m.skw"
    model.save(path)
    monkeypatch.setitem(features.known_descriptors(), "TPSA", lambda molecule: 1.0)
    with pytest.warns(UserWarning, match="computes 'TPSA' in another way"):
        sk.load(path)
    monkeypatch.delitem(features.known_descriptors(), "TPSA")
    with pytest.raises(sk.InputError, match="lacks the descriptors 'TPSA'; install RDKit"):
        sk.load(path)
    edit_encoder(path, "fingerprint", lambda encoder: encoder["reference"].append(7))
    with pytest.raises(sk.InputError, match="numbers substructures otherwise"):
        sk.load(path)


@pytest.mark.slow
def test_compare_suggests_a_command_that_reads_molecules(screen, run, tmp_path):
    screen.to_csv(tmp_path / "a.csv", index=False)
    flags = ["--labels", "toxic", "--groups", "scaffold", "--smiles", "smiles"]
    printed = run("compare", tmp_path / "a.csv", *flags, "--methods", "plain", "--folds", "2")
    assert " ".join(flags) in printed.out


def test_a_change_to_one_sort_of_atom_is_noticed(model, tmp_path, monkeypatch):
    model.save(tmp_path / "m.skw")
    assert all(map(features.parse_smiles, features.VARIED_MOLECULES))
    substituted = Chem.MolFromSmarts("[nH0X3]")
    assert not Chem.MolFromSmiles(features.REFERENCE_MOLECULE).HasSubstructMatch(substituted)

    def acceptors(molecule):
        return Descriptors.NumHAcceptors(molecule) + len(molecule.GetSubstructMatches(substituted))

    monkeypatch.setitem(features.known_descriptors(), "NumHAcceptors", acceptors)
    with pytest.warns(UserWarning, match="computes 'NumHAcceptors' in another way"):
        sk.load(tmp_path / "m.skw")
