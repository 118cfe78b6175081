"""What a page says."""

import html
import re
import shlex

import numpy as np
import pytest

import skewless as sk
from skewless.stats.significance import corrected_t_test


def opening(page):
    answer = re.search(r'<section class="answer">(.*?)</section>', page, re.S)[1]
    return " ".join(html.unescape(re.sub("<.*?>", " ", answer)).split())


@pytest.mark.slow
def test_the_answer_names_the_winner_and_its_command_runs(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = sk.make_sample(1500)
    table.loc[::40, "faults"] = "luck"
    sk.write(table, "my faults.csv")
    flags = ["--labels", "faults", "--drop", "load,humidity", "--methods", "plain,class-weight"]
    run(
        "compare",
        "my faults.csv",
        *flags,
        "--metric",
        "balanced_accuracy",
        "--no-tune-thresholds",
        "--report",
        "r.html",
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    said = opening(page)
    assert said.startswith("Use class-weight.")
    assert re.search(r"is \+0\.\d+.*unlikely to be chance.*Hamming loss.*'luck'", said)
    run(*shlex.split(said[said.index("skewless train") :])[1:])
    model = sk.load("model.skw")
    assert (model.method, model.threshold, "load" in model.feature_names) == (
        "class-weight",
        None,
        False,
    )
    assert "skewless compare 'my faults.csv' --labels" in html.unescape(page)


@pytest.mark.slow
def test_it_says_when_nothing_beat_the_baseline_or_cannot_be_tested(frame):
    data = sk.read(frame, "faults")
    lost = sk.compare(data, ["plain", "random-under"], metric="hamming_loss", tune_thresholds=False)
    assert re.match("Nothing beat the baseline: stay with plain", opening(lost.to_html()))
    once = sk.compare(data, ["mlknn", "cocoa"], half_splits=True, repeats=1)
    assert re.search("One split cannot show.*sk.train", opening(once.to_html()))


def test_the_hash_follows_the_data(skewed):
    def digest(X):
        return re.search("<dd>[0-9a-f]{64}", sk.profile(sk.Dataset(X, skewed[1])).to_html())[0]

    assert digest(skewed[0]) == digest(skewed[0].copy()) != digest(skewed[0] + 1e-9)


@pytest.mark.slow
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


@pytest.mark.slow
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


def test_neighbours_can_come_from_a_sample_while_counts_are_of_all_rows(skewed):
    profile = sk.profile(sk.Dataset(*skewed), sample=120)
    assert profile.labels["positives"].tolist() == skewed[1].sum(axis=0).tolist()
    assert len(profile.undersampling().points) == 120
    assert "a random 120 of the rows" in profile.to_html()


def test_the_command_names_the_method_and_not_the_users_name_for_it(skewed):
    result = sk.compare(sk.Dataset(*skewed), {"mine": "plain:C=2"}, folds=2)
    assert "sk.train(data, 'plain:C=2')" in opening(result.to_html())


def test_intervals_stay_within_their_scale():
    difference = corrected_t_test(np.array([0.2, 0.55]), 1)
    assert (difference.low, difference.high) == (-1, 1)
    assert sk.stability([[1, 0, 0, 0]] * 4 + [[0, 1, 0, 0]]).high == 1


@pytest.mark.parametrize(("classes", "offered"), [(2, True), (3, False)])
def test_a_policy_is_offered_only_for_classes_that_have_a_threshold(skewed, classes, offered):
    data = sk.Dataset(skewed[0], np.arange(200) % classes)
    assert (":recall" in sk.compare(data, "plain", folds=2).to_html()) == offered
