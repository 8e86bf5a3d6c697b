"""A study reads a table's truth as `bnlab compare` does."""

import numpy as np
import pandas as pd
import pytest

import bnlab


@pytest.fixture
def run(tmp_path):
    """A function from a truth to the results on a table in which A and B share a cause."""
    rng = np.random.default_rng(0)
    cause = rng.normal(size=200)
    table = pd.DataFrame({name: cause + rng.normal(size=200) for name in "AB"})
    table.to_csv(tmp_path / "t.csv", index=False)
    (study := tmp_path / "study.yaml").write_text(
        "replicates: 2\nn_cases: 100\nn_test: 50\nlearners: [hill_climb]\n"
        "sources: [{kind: table, name: t.csv, truth: truth.txt}]\n"
    )

    def with_truth(text):
        (tmp_path / "truth.txt").write_text(text)
        return bnlab.run_study(study, out=tmp_path / "out", workers=1)

    return with_truth


@pytest.mark.parametrize(
    "truth",
    [
        'digraph { U [observed="no"]; U -> A; U -> B }',
        "Graph Nodes:\nA;B;(U)\n\nGraph Edges:\n1. U --> A\n2. U --> B\n",
    ],
)
def test_a_node_that_the_truth_declares_hidden_needs_no_column(run, truth):
    runs = run(truth).runs
    assert runs[["n_variables", "fn", "confounded"]].to_numpy().tolist() == [[2, 0, 1]] * 2


def test_any_other_node_needs_a_column(run):
    with pytest.raises(ValueError, match="only in the truth: 'U'"):
        run("digraph { U -> A; U -> B }")
