import contextlib

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
LONGEST = [
    "test_notebooks.py",
    "test_classifier_report.py",
    "test_bayes_missing_values_and_hierarchy.py",
    "test_incomplete.py",
    "test_cli.py",
    "test_help.py",
]


def pytest_collection_modifyitems(items):
    """Files that take minutes go first, or one core would run them while the others idle."""
    places = {name: place for place, name in enumerate(LONGEST)}
    items.sort(key=lambda item: places.get(item.path.name, len(places)))


@pytest.fixture
def study():
    """Four groups, three replicates and four learners."""
    return {
        "seed": 7,
        "replicates": 3,
        "n_cases": [10, 40],
        "sources": [{"kind": "random", "n_variables": [4, 6], "max_parents": 2}],
        "learners": [{"method": ["k2", "repeated_hill_climb"], "score": ["bayes", "mdl"]}],
    }


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture(autouse=True)
def _no_downloads(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("BNLAB_DATA", str(tmp_path_factory.getbasetemp()))


@pytest.fixture
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _in_process(monkeypatch):
    """Run users' functions in this process, unobserved. Starting a worker takes two seconds."""
    from bnlab.study import runs, workers

    def run(_token, plan, batch):
        return batch, list(runs.Runs(plan).rows(batch)), 0.0

    monkeypatch.setattr(workers, "_run_isolated", run)
    monkeypatch.setattr(runs.Runs, "_observing", lambda *_: contextlib.nullcontext())
