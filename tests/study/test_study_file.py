import pytest

import bnlab
from bnlab.study.plan import make_plan

TEXT = """\
n_cases: 10
sources: [{kind: random, n_variables: 3, label: café}]
learners: [k2]
"""


def names(entries, column):
    return [entry.columns[column] for entry in entries]


def test_the_papers_study_has_72000_runs():
    plan = make_plan("paper")
    assert (len(plan.groups), plan.replicates, len(plan.learners)) == (60, 100, 12)


def test_names_are_the_label_or_method_and_the_swept_values(study):
    study["learners"] = [
        "k2",
        {"method": "hill_climb", "score": ["mdl"], "max_parents": [1, None], "reversal": False},
        {"method": ["k2", "hill_climb"], "label": "mine"},
        {"method": "k2", "order": [["a", "b"]]},
    ]
    assert names(make_plan(study).learners, "learner") == [
        "k2",
        "hill_climb(score=mdl, max_parents=1)",
        "hill_climb(score=mdl, max_parents=null)",
        "mine(method=k2)",
        "mine(method=hill_climb)",
        'k2(order=["a", "b"])',
    ]


def test_defaults_aliases_and_labels_change_no_seed_or_key(study):
    plain = {
        "sources": {"kind": "random", "n_variables": 4},
        "learners": {"method": "k2", "score": "mdl"},
    }
    spelt = {
        "sources": {"label": "x", "concentration": 1, "n_variables": 4.0, "kind": "random"},
        "learners": {"method": "k2", "score": "bic", "max_parents": None, "label": "y"},
    }
    first, second = make_plan(study | plain), make_plan(study | spelt)
    assert first.groups[0].seeds(2) == second.groups[0].seeds(2)
    assert first.learners[0].key == second.learners[0].key


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    path = tmp_path / "mine.yaml"
    path.write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    plan = make_plan(path)
    assert (plan.name, names(plan.groups, "source")) == ("mine", ["café"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.encode("cp1252"), "not UTF-8"),
        (b"n_cases: 5\nn_cases: 6", "line 2, .* duplicate key"),
        (b"sources:\n\t- random", "line 2"),
        (b"n_cases: !!python/name:os.getcwd", "line 1"),
        (b"", "must hold keys"),
        (b"#" * 2_000_000, "past the limit"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_by_cause(tmp_path, content, message):
    (tmp_path / "bad.yaml").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        make_plan(tmp_path / "bad.yaml")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replicate": 3}, "unknown study key 'replicate'; did you mean 'replicates'"),
        ({"replicates": 0}, "replicates: should be greater than or equal to 1, not 0"),
        ({"replicates": 10**7}, "runs is past the limit"),
        ({"n_cases": [5, 0]}, "n_cases: should be greater"),
        ({"n_cases": [5, 5]}, "n_cases lists 5 twice"),
        ({"n_cases": []}, "n_cases: the list is empty"),
        ({"n_cases": None}, "needs the key 'n_cases'"),
        ({"name": "../up"}, "cannot be the name of a folder"),
        ({"sources": ["random"]}, "sources, entry 1: random needs the option 'n_variables'"),
        ({"sources": [{"n_variables": 3}]}, "needs the key 'kind'"),
        ({"learners": ["k2", {"method": "k2", "max_parents": 1}]}, "two learners are named 'k2'"),
        ({"learners": [{"method": "k2", "score": "mld"}]}, "did you mean 'mdl'"),
        ({"learners": [{"method": "k2", "order": ["a", "b"]}]}, "two pairs of brackets"),
        ({"learners": [{"method": "k2", "max_parents": range(10**9)}]}, "past the limit"),
    ],
)
def test_a_bad_study_is_refused_by_cause(study, change, message):
    with pytest.raises(ValueError, match=message):
        make_plan(study | change)


def laughs(form):
    """Nine levels, each of which names the one before it nine times."""
    lines = ["a0: &a0 {x: 1}"]
    lines += [f"a{i}: &a{i} " + form.format(", ".join([f"*a{i - 1}"] * 9)) for i in range(1, 10)]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (laughs("[{}]"), "past the limit of 1,000,000 characters, with its aliases"),
        (laughs("{{<<: [{}]}}"), "past the limit of 1,000,000 characters"),
        (f"a: &a {'x' * 5000}\nb: [{'*a, ' * 500}]", "past the limit of 1,000,000 characters"),
        ("a: " + "[" * 600 + "]" * 600, "nested past the limit of 32 levels"),
        ("a: " + "[" * 40 + "]" * 40, "nested past the limit of 32 levels"),
        ("a: &a [*a]", "nested past the limit of 32 levels"),
    ],
    ids=range(6),
)
def test_a_small_file_that_stands_for_a_vast_one_is_refused(tmp_path, text, message):
    (tmp_path / "vast.yaml").write_text(f"{TEXT}{text}")
    with pytest.raises(ValueError, match=f"vast.yaml is {message}"):
        make_plan(tmp_path / "vast.yaml")


def test_ordinary_aliases_work(tmp_path):
    learners = "[&one {method: k2, score: mdl}, {<<: *one, method: tabu}]"
    (tmp_path / "mine.yaml").write_text(TEXT.replace("[k2]", learners))
    assert names(make_plan(tmp_path / "mine.yaml").learners, "score") == ["mdl", "mdl"]


def test_a_dict_that_holds_itself_is_refused(study):
    study["learners"].append(study)
    with pytest.raises(ValueError, match="past the limit"):
        make_plan(study)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("network", {"name": "hepar2"}), ("traffic", {"n_routers": 30, "n_flows": 30})],
)
def test_too_many_cells_are_refused_whatever_sets_the_width(study, tmp_path, kind, options):
    study |= {"n_cases": [10**7, 5], "sources": {"kind": kind, **options}}
    with pytest.raises(ValueError, match=f"{kind}: .* cells .* past the limit"):
        bnlab.run_study(study, out=tmp_path)
    assert not list(tmp_path.iterdir())
    with pytest.raises(ValueError, match=r"cells .* past the limit"):
        bnlab.simulate(kind, 10**7, **options)
