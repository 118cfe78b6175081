"""The figures on their own, and the data behind them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from rich.cells import cell_len

import skewless as sk
from skewless.report.figures.style import short_names
from skewless.workflow.profile import co_occurrence, rare_co_occurrence


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Glyph")
def test_every_figure_draws_on_the_axes_it_is_given(awkward, skewed):
    profile, selection = sk.profile(awkward), sk.select(awkward, 2, resamples=2)
    comparison = sk.compare([awkward, sk.Dataset(*skewed)], keep=[2], folds=3)
    arguments = {
        "label_frequencies co_occurrence overlap": [profile],
        "nanuml": [profile, "$x_1$"],
        "differences folds quality_time critical_difference sizes": [comparison],
        "precision_recall": [comparison, "$x_1$"],
        "ranking stability sizes": [selection],
    }
    calls = [
        (f"plot_{name}", inputs) for group, inputs in arguments.items() for name in group.split()
    ]
    assert {name for name, _ in calls} == {name for name in sk.__all__ if name.startswith("plot_")}
    for name, inputs in calls:
        ax = Figure().add_subplot()
        assert getattr(sk, name)(*inputs, ax=ax) is ax
        assert ax.has_data()
        ax.figure.draw_without_rendering()
        texts = [*ax.get_yticklabels(), ax.xaxis.label]
        assert not any(text.get_parse_math() for text in texts if "$" in text.get_text())
    with pytest.raises(ValueError, match="no label 'x'"):
        sk.plot_nanuml(profile, "x")


def test_curves_and_roles_match_the_obvious_versions(skewed):
    data = sk.Dataset(*skewed)
    result = sk.compare(data, "plain", half_splits=True, repeats=1, predictions=True)
    scores, truth = (
        result.predictions["y1_score"].to_numpy(),
        skewed[1][result.predictions["row"] - 1, 1],
    )
    hits = np.cumsum(truth[np.argsort(-scores)])
    firsts = [np.argmax(20 * hits >= step * hits[-1]) for step in range(1, 21)]
    assert result.curves.iloc[1].tolist() == pytest.approx([hits[at] / (at + 1) for at in firsts])
    counts = sk.profile(data).undersampling().counts.loc["y1"]
    few = skewed[1][:, 1].sum()
    assert counts[["minority", "protected", "removed"]].tolist() == [
        few,
        (200 - few) // 10,
        100 - few,
    ]


def test_co_occurrence_covers_the_rare_labels_and_what_goes_with_them():
    random = np.random.default_rng(0)
    Y = random.random((400, 20)) < np.linspace(0.6, 0.02, 20)
    Y[:, 10] |= Y[:, 19]
    Y[:, 18] = False
    data = sk.Dataset(random.normal(size=(400, 2)), Y)
    shares = rare_co_occurrence(data.Y, 3)
    assert shares.index.tolist() == ["y19", "y17", "y16"]
    assert shares.loc["y19", "y10"] == 1
    commonest = co_occurrence(data.Y, 3)
    assert set(commonest.index) == {"y0", "y1", "y2"}
    for table in (shares, commonest):
        for (label, other), share in table.stack().dropna().items():
            assert share == pytest.approx(data.Y[other][data.Y[label] == 1].mean())
    ax = sk.plot_co_occurrence(sk.profile(data), Figure().add_subplot(), most=3)
    assert ax.get_yticklabels()[0].get_text() == f"y19 ({Y[:, 19].sum()})"


def test_a_label_that_most_rows_have_is_not_called_a_minority(skewed):
    profile = sk.profile(sk.Dataset(skewed[0], 1 - skewed[1]))
    legend = sk.plot_nanuml(profile, "y0", Figure().add_subplot()).get_legend()
    assert legend.get_texts()[-1].get_text() == f"positive ({200 - skewed[1][:, 0].sum()})"


@given(st.lists(st.text("ab故", max_size=30), unique=True, max_size=6), st.integers(0, 30))
def test_shortened_names_fit_and_stay_distinct(middles, padding):
    shown = short_names(f"{'x' * padding}{middle}{'y' * padding}" for middle in middles)
    assert len(set(shown)) == len(middles)
    assert all(cell_len(name) <= 29 for name in shown)


def test_shortened_names_show_where_they_differ():
    names = [f"pressure_of_the_main_{side}_valve_in_kilopascals" for side in ("inlet", "outlet")]
    assert short_names(names) == ["pressure_o…main_inlet_val…", "pressure_o…main_outlet_va…"]
