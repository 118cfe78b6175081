import re

import pandas as pd
import pytest
from typer.main import get_command

import skewless as sk
from skewless.cli.app import app
from skewless.cli.help import HEADINGS
from skewless.cli.parsing import NO_EFFECT, PAPER

COMMANDS = get_command(app).commands


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, frame):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("s.csv", index=False)


def parsed(line):
    name, *words = line.split()
    return COMMANDS[name].make_context(name, words).params


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare s.csv --filters chi2", "--filters has no effect without --keep"),
        ("train s.csv -o m --strategy greedy", "--strategy has no effect without --keep"),
        ("train s.csv -o m --rank-by anova", "--rank-by has no effect without --keep"),
        ("train s.csv -o m --keep 2 --rank-by anova --filters chi2", "unless --rank-by is"),
        ("select s.csv --redundancy chosen", "without --strategy paper"),
        ("audit s.csv --stack", "--stack has no effect on one file"),
        ("compare s.csv --p-adjust none", "on one data set"),
        ("compare s.csv s.csv --stack --p-adjust none", "on one data set"),
        ("compare s.csv --folds 3 --test s.csv", "--folds has no effect with --test"),
        ("compare s.csv --folds 3 --fold-column site", "with --fold-column"),
        ("compare s.csv --folds 5 --paper", "with --half-splits or --paper"),
        ("train s.csv -o m --policy f1 --no-tune-thresholds", "--policy has no effect"),
        ("resample s.csv -o o.csv --time-column day --label-delay 1d", "holds out no rows"),
        ("audit s.csv --split random --time-column day --label-delay 1d", "forward in time"),
        ("predict m s.csv -o o.csv --top-k 1 --at-least-one", "with --top-k"),
        ("explain m --decimal comma", "--decimal has no effect without DATA"),
        ("retune m -o n --policy f1 --corrections s.csv", "without DATA"),
        ("compare s.csv --groups site --groups id", "--groups is given 2 times"),
        ("sample -o a.csv --output b.csv", "--output is given 2 times"),
        ("train s.csv -o m --tune-thresholds --no-tune-thresholds", "is given 2 times"),
    ],
)
def test_a_flag_that_would_be_ignored_is_refused(run, line, message):
    assert message in run(*line.split(), code=2).err


@pytest.mark.parametrize(
    "line",
    [
        "compare a.csv b.csv --p-adjust none --keep 2 --strategy paper --redundancy chosen",
        "compare a.csv b.csv --stack --folds 3 --policy f1 --no-tune-thresholds",
        "train a.csv -o m --keep 2 --rank-by selector --filters chi2 --label-delay 1d",
        "select a.csv --filters chi2",
        "explain m a.csv --decimal comma",
        "suggest m a.csv --decimal comma",
    ],
)
def test_the_same_flags_pass_where_they_have_an_effect(line):
    assert parsed(line)


def test_the_rules_and_headings_name_only_flags_that_exist():
    flags = {flag.name for command in COMMANDS.values() for flag in command.params}
    assert {name for rule in NO_EFFECT for name in rule.flags} <= flags
    assert set(" ".join(HEADINGS.values()).split()) - {"help"} <= flags


def test_a_repeated_list_adds_up(run):
    once = run("profile", "s.csv", "--labels", "faults", "--drop", "remark,site", "--json")
    twice = "profile s.csv --labels faults --drop remark --drop site --json"
    assert run(*twice.split()).out == once.out
    assert "site" not in once.err


def test_a_repeated_key_joins_on_both_columns(run, frame):
    keys = pd.DataFrame({"a": frame.index // 20, "b": frame.index % 20})
    keys.assign(hours=frame["hours"]).to_csv("left.csv", index=False)
    keys.assign(faults=frame["faults"]).iloc[::-1].to_csv("right.csv", index=False)
    line = "select left.csv --join right.csv --on a --on b --labels faults --keep 1 -o out.csv"
    run(*line.split())
    assert sk.read("out.csv", labels="faults").Y.equals(sk.read("s.csv", labels="faults").Y)


def test_a_flag_that_is_typed_overrules_the_default_that_another_implies():
    assert parsed("compare s.csv --paper").items() >= PAPER.items()
    own = parsed("compare s.csv --paper --min-positives 5 --tune-thresholds")
    assert (own["min_positives"], own["tune_thresholds"]) == (5, True)
    assert parsed("select s.csv --report r.html")["resamples"] == 5
    assert parsed("select s.csv --report r.html --resamples 0")["resamples"] == 0
    assert parsed("select s.csv --report r.html --min-stability 0.5")["resamples"] == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_each_flag_once_under_a_heading(run, name):
    text = run(name, "--help").out
    listed = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text.partition("options:")[2] or text, re.M)
    flags = [one for flag in COMMANDS[name].params for one in flag.opts if one.startswith("--")]
    assert sorted(listed) == sorted([*flags, "--help"])
    sections = re.split(r"^\S.*:$", text, flags=re.M)
    assert max(len(re.findall(r"^  -", section, re.M)) for section in sections) <= 12


@pytest.mark.parametrize("command", ["profile", "select", "audit", "compare"])
@pytest.mark.parametrize("flag", ["--join", "--corrections"])
def test_no_output_replaces_a_file_that_a_flag_names(run, file, command, flag):
    file("other.html", "id,faults\n")
    printed = run(command, "s.csv", flag, "other.html", "--report", "other.html", code=2)
    assert "would replace an input" in printed.err
