import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skewless as sk
from skewless.stats.significance import holm


def test_holm():
    assert holm(np.array([0.01, 0.04, 0.03])) == pytest.approx([0.03, 0.06, 0.06])


@pytest.mark.parametrize(
    ("count", "p", "verdict"), [(6, 0.03125, "better"), (5, 0.0625, "cannot tell")]
)
def test_wilcoxon_needs_six_wins(count, p, verdict):
    scores = pd.DataFrame({"a": np.arange(1.0, count + 1), "b": 0})
    pair = sk.rank_methods(scores).pairs.iloc[0]
    assert (pair["wins"], pair["p_value"], pair["verdict"]) == (count, pytest.approx(p), verdict)


def test_the_correction_can_be_left_out():
    scores = np.arange(1, 7)[:, None] * [3, 2, 1]
    assert set(sk.rank_methods(scores).pairs["verdict"]) == {"cannot tell"}
    found = sk.rank_methods(scores, correction=None, higher_is_better=False).pairs
    assert found["verdict"].tolist() == ["worse", "better"] * 3


def test_ties_and_gaps():
    ranking = sk.rank_methods([[0.1 + 0.2, 0.3, 0.3], [1, 1, 1], [2, np.nan, 2]])
    assert (ranking.p_value, ranking.datasets, ranking.mean_ranks.tolist()) == (1, 2, [2, 2, 2])
    assert ranking.pairs["ties"].tolist() == [2, 2, 3, 3, 2, 2]


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_friedman_matches_its_formula(seed, count):
    ranking = sk.rank_methods(np.random.default_rng(seed).random((count, 4)))
    assert ranking.statistic == pytest.approx(
        12 * count / 20 * ((ranking.mean_ranks**2).sum() - 25)
    )


@pytest.mark.slow
def test_several_files_give_ranks_and_exports_in_which_names_stay_text(run, tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in ("=1+1", "a_b&c|<i>")]
    for seed, path in enumerate(paths):
        sk.write(sk.make_sample(200, random_state=seed), path)
    exports = [
        part for end in ("csv", "md", "tex") for part in ("--export", tmp_path / f"out.{end}")
    ]
    printed = run(
        "compare", *paths, "--labels", "faults", "--methods", "plain,class-weight,mlknn", *exports
    )
    assert "Friedman's test on 2 data sets" in printed.out
    table = pd.read_csv(io.StringIO((tmp_path / "out.csv").read_text()))
    assert set(table["table"]) == {"results", "standings", "pairs", "friedman", "ranks"}
    assert set(table["dataset"].dropna()) == {"'=1+1", "a_b&c|<i>"}
    assert r"| a\_b\&c\|\<i\> | " in (tmp_path / "out.md").read_text("utf-8")
    latex = (tmp_path / "out.tex").read_text()
    assert r"a\_b\&c\textbar{}\textless{}i\textgreater{} & " in latex
    assert latex.isascii()
    assert "must end in" in run("compare", paths[0], "--export", tmp_path / "x.doc", code=2).err
    assert "replace an input" in run("compare", paths[0], "--export", paths[0], code=2).err
