"""What `train` prints of a model with many labels."""

import re

import numpy as np
import pandas as pd
import pytest


@pytest.mark.slow
@pytest.mark.parametrize(("n_noisy", "summary"), [(3, "3 need attention."), (45, "these 30 most.")])
def test_only_labels_that_need_attention_are_listed(run, tmp_path, n_noisy, summary):
    x = np.linspace(0, 1, 400)
    table = pd.DataFrame({"x": x} | {f"easy{at}": x > 0.3 + at / 100 for at in range(35)})
    noisy = {f"noisy{at}": np.arange(400) % (at + 2) == 1 for at in range(n_noisy)}
    table.join(pd.DataFrame(noisy)).to_csv(tmp_path / "t.csv", index=False)
    model = tmp_path / "m.skw"
    arguments = ["--labels", "easy*,noisy*", "--method", "plain", "--split", "random"]
    printed = run("train", tmp_path / "t.csv", *arguments, "-o", model).out
    listed = re.findall(r"^(\w+\d) +f1", printed, re.MULTILINE)
    assert listed == list(noisy)[:30]
    assert f"{summary} --json lists them all." in printed
    assert f"({model.stat().st_size / 1000:.1f} kB)." in printed
