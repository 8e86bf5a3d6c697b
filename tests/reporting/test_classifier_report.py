import html

import numpy as np
import pandas as pd
import pytest
from helpers import check_page
from sklearn import datasets

from bnlab.cli import main

pytestmark = [pytest.mark.usefixtures("_elsewhere"), pytest.mark.slow]


def test_the_report_says_what_it_sets_aside(tmp_path):
    X, y = datasets.load_iris(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    X[:, 0] = datasets.load_iris().data[:, 0]
    X[60] = np.nan
    table = pd.DataFrame(X, columns=["Class", "cost in $ & $", "<b>é</b>", "class"])
    table = table.assign(
        id=range(150),
        site=["north", "south"] * 75,
        dose=["<5", *np.arange(149) / 7],
        empty=np.nan,
        partial=np.where(y == 1, np.nan, np.arange(150) % 7),
        year=[2007, 2008, 2009] * 50,
        kind=[np.nan] * 3 + [9] * 2 + list(y[5:]),
    )
    table.to_csv("plants.csv", index=False)
    given = {"dataset": "plants.csv", "target": "kind", "drop": "year", "draws": "100"}
    flags = [word for pair in given.items() for word in ("-p", *pair)]
    assert main(["render", "classifier", *flags]) == 0
    page = html.unescape(check_page(tmp_path / "reports" / "classifier"))
    n_with_gaps = np.isnan(X[5:]).any(axis=1).sum() - 1
    for words in [
        "This uses 144 of the 150 rows, and 4 of the 10 columns besides kind.",
        "<title>kind in plants.csv: How good",
        "id (row numbers or names)",
        "site (text or categories)",
        "dose (numbers mixed with text, such as '<5')",
        "empty (empty or all one value)",
        "year (as asked)",
        "partial (fewer than two values in class 1)",
        "3 with no kind; 1 with no value of any feature; 2 in classes of fewer than 5",
        f"{n_with_gaps} of the 144 cases are incomplete",
        "; on the complete cases alone it is: ",
    ]:
        assert words in page
    assert "<p>This section uses simulated data" not in page
