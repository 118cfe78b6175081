"""What `check` says of a category that was renamed."""

import numpy as np
import pandas as pd

import skewless as sk


def test_the_vanished_category_is_named_beside_the_new_one_as_they_are_spelt():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"site": random.choice(["North", "South", "East"], 300), "x": range(300)})
    model = sk.train(sk.Dataset(X, random.random((300, 1)) < 0.3), "plain", split="random")

    def message(sites):
        findings = model.check(X.assign(site=sites)).findings
        return next(finding.message for finding in findings if finding.column == "site")

    renamed = message(X["site"].replace("North", "NORD"))
    assert "such as 'NORD'. Meanwhile 'North' fell from" in renamed
    assert "South" not in renamed
    assert "It knows 'East', 'North', 'South'." in message(X["site"].mask(X["x"] < 90, "West"))
    assert "'site' is 'East' in 100%" in message("east")
