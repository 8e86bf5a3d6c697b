"""Studies in which the truth or the estimate has past nodes."""

import sys

import pytest

import bnlab

COUNTS = ["tp", "flip", "unoriented", "fp", "fn", "tn", "class_shd"]
FAST = {"method": "boss", "score": "gaussian_bic", "penalty": 2}


def study(source, *learners, **keys):
    keys = {"seed": 1, "replicates": 2, "n_cases": 300, "extra_metrics": ["class_shd"]} | keys
    return {"sources": {"n_variables": 4} | source, "learners": list(learners)} | keys


def own_lags(data, *, seed, lags):
    return bnlab.learn(data, "boss", lags=lags, score="gaussian_bic", penalty=2, seed=seed)


@pytest.mark.slow
@pytest.mark.usefixtures("_in_process")
def test_runs_count_as_compare_does_and_again_from_the_store(tmp_path):
    learners = FAST | {"lags": [0, 1, 3]}, {"method": own_lags, "lags": 3}
    asked = study({"kind": "var", "lags": 2}, *learners)
    results = bnlab.run_study(asked, out=tmp_path, workers=1)
    runs = results.runs
    assert runs["n_variables"].eq(4).all()
    # Six pairs at one time, and twelve for each lag of the deeper graph.
    assert runs[COUNTS[:-1]].sum(axis=1).tolist() == [30, 30, 42, 42] * 2
    assert runs["given"].eq(0).all()
    assert runs[COUNTS][2::4].to_numpy().tolist() == runs[COUNTS][3::4].to_numpy().tolist()
    for row in runs.index:
        found = bnlab.compare(*results.graphs(row))
        assert [getattr(found, name) for name in COUNTS] == runs.loc[row, COUNTS].tolist()
    again = bnlab.run_study(
        asked | {"extra_metrics": ["class_shd", "sid"]}, out=tmp_path, workers=1
    )
    assert again.runs[COUNTS].equals(runs[COUNTS])


def ring(n_cases, *, seed, n_variables):
    data, truth = bnlab.simulate("var", n_cases, n_variables=n_variables, same_time=1, seed=seed)
    return data, bnlab.Graph(data, truth.summary().arcs)


@pytest.mark.slow
@pytest.mark.usefixtures("_in_process")
def test_a_truth_with_no_past_is_set_against_the_summary(tmp_path):
    asked = study({"kind": ring}, FAST | {"lags": 1})
    runs = bnlab.run_study(asked, out=tmp_path, workers=1).runs
    assert runs[COUNTS[:-1]].sum(axis=1).tolist() == [6, 6]
    again = bnlab.run_study(asked | {"extra_metrics": ["sid"]}, out=tmp_path, workers=1)
    assert again.runs["sid"].isna().all()  # the stored row still knows that it is a summary


@pytest.mark.slow
@pytest.mark.usefixtures("_in_process")
def test_a_command_gets_the_lagged_table_unless_it_takes_lags_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ends.py").write_text(
        "import sys\n"
        "names = open(sys.argv[1]).readline().strip().split(',')\n"
        "open(sys.argv[2], 'w').write(f'from,to\\n{names[0]},{names[-1]}\\n')\n"
    )
    entry = {
        "method": "command",
        "run": f"'{sys.executable}' ends.py {{data}} {{graph}}",
        "lags": 1,
    }
    own = entry | {"run": entry["run"] + " {lags}", "label": "own"}
    results = bnlab.run_study(study({"kind": "var"}, entry, own, replicates=1), workers=1)
    assert [results.graphs(row)[1].arcs for row in (0, 1)] == [
        (("X0[t-1]", "X3"),),
        (("X0", "X3"),),
    ]


@pytest.mark.parametrize(
    ("learner", "keys", "cause"),
    [
        ({"lags": 1}, {"n_test": 10}, "n_test"),
        ({"lags": 1, "knowledge": 0.5}, {}, "knowledge"),
        ({"lags": 5}, {"n_cases": 6}, "too few rows for lags=5"),
    ],
)
def test_what_cannot_work_is_refused_before_any_run(learner, keys, cause):
    with pytest.raises(ValueError, match=cause):
        bnlab.run_study(study({"kind": "var"}, FAST | learner, **keys), workers=1)
