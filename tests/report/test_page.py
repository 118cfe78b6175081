"""What a page says, and the figures on their own."""

import html
import re
import shlex

import numpy as np
import pytest
from matplotlib.figure import Figure

import skewless as sk


def opening(page):
    answer = re.search(r'<section class="answer">(.*?)</section>', page, re.S)[1]
    return " ".join(html.unescape(re.sub("<.*?>", " ", answer)).split())


def test_the_answer_names_the_winner_and_its_command_runs(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = sk.make_sample(1500)
    table.loc[::40, "faults"] = "luck"
    sk.write(table, "my faults.csv")
    flags = ["--labels", "faults", "--drop", "load,humidity", "--methods", "plain,class-weight"]
    run("compare", "my faults.csv", *flags, "--metric", "balanced_accuracy", "--report", "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    said = opening(page)
    assert said.startswith("Use class-weight.")
    assert re.search(r"better by 0\.\d+.*unlikely to be chance.*Hamming loss.*'luck'", said)
    run(*shlex.split(said[said.index("skewless train") :])[1:])
    model = sk.load("model.skw")
    assert (model.method, model.threshold, "load" in model.feature_names) == (
        "class-weight",
        None,
        False,
    )
    assert "skewless compare 'my faults.csv' --labels" in html.unescape(page)


def test_it_says_when_nothing_beat_the_baseline_or_cannot_be_tested(skewed):
    data = sk.Dataset(*skewed)
    lost = sk.compare(data, ["plain", "random-under"], metric="hamming_loss")
    assert re.match("Nothing beat the baseline: stay with plain", opening(lost.to_html()))
    once = sk.compare(data, ["mlknn", "cocoa"], half_splits=True, repeats=1)
    assert re.search("One split cannot show.*can hold none", opening(once.to_html()))


def test_the_hash_follows_the_data(skewed):
    def digest(X):
        return re.search("<dd>[0-9a-f]{64}", sk.profile(sk.Dataset(X, skewed[1])).to_html())[0]

    assert digest(skewed[0]) == digest(skewed[0].copy()) != digest(skewed[0] + 1e-9)


@pytest.mark.parametrize("labels", ["one", "classes", "constant", "unknown"])
def test_odd_labels_get_a_page(skewed, labels):
    X, Y = skewed[0][:, :1] if labels == "one" else skewed[0], skewed[1]
    extra = {"constant": 0, "unknown": np.nan}.get(labels)
    y = (
        Y[:, :1]
        if labels == "one"
        else Y[:, 0]
        if labels == "classes"
        else np.column_stack([Y, [extra] * 200])
    )
    data = sk.Dataset(X, y)
    for result in (sk.profile(data), sk.compare(data, "auto", folds=2), sk.select(data, "auto")):
        assert not re.search(
            r"\bnan\b", re.sub("<script.*?</script>", "", result.to_html(), flags=re.S)
        )


@pytest.mark.parametrize("command", ["profile", "select"])
def test_the_commands_write_pages_but_never_over_an_input(run, frame, tmp_path, command):
    sk.write(frame, path := tmp_path / "s.csv")
    run(command, path, "--labels", "faults", "--report", tmp_path / "r.html")
    assert "How to repeat it" in (tmp_path / "r.html").read_text("utf-8")
    assert (
        "replace an input" in run(command, path, "--labels", "faults", "--report", path, code=2).err
    )


def test_names_show_as_typed_in_the_terminal(run, awkward, names, tmp_path):
    sk.write(awkward, path := tmp_path / "s.csv")
    printed = run("profile", path, "--labels", "last:5").out
    assert all(name in printed for name in names)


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
        (f"plot_{name}", given) for group, given in arguments.items() for name in group.split()
    ]
    assert {name for name, _ in calls} == {name for name in sk.__all__ if name.startswith("plot_")}
    for name, given in calls:
        ax = Figure().add_subplot()
        assert getattr(sk, name)(*given, ax=ax) is ax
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


def test_neighbours_can_come_from_a_sample_while_counts_are_of_all_rows(skewed):
    profile = sk.profile(sk.Dataset(*skewed), sample=120)
    assert profile.labels["positives"].tolist() == skewed[1].sum(axis=0).tolist()
    assert len(profile.undersampling().points) == 120
    assert "a random 120 of the rows" in profile.to_html()


def test_the_command_names_the_method_and_not_the_users_name_for_it(skewed):
    result = sk.compare(sk.Dataset(*skewed), {"mine": "plain:C=2"}, folds=2)
    assert "sk.train(data, 'plain:C=2'," in opening(result.to_html())
