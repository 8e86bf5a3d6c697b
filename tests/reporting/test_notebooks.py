import itertools
import json
import re

import nbformat
import pytest
from helpers import check_page

import bnlab
from bnlab.cli import main
from bnlab.core.files import BUNDLED
from bnlab.reporting.page import group_parameters
from bnlab.study.plan import make_plan

pytestmark = pytest.mark.usefixtures("_elsewhere")
REPORTS = [path for path in sorted(BUNDLED.glob("notebooks/*.ipynb")) if path.stem != "explorer"]


@pytest.mark.slow
def test_the_paper_notebook_renders_with_one_replicate(tmp_path):
    assert main(["render", "paper", "-p", "replicates", "1", "-p", "group_pages", "true"]) == 0
    page = check_page(tmp_path / "reports" / "paper")
    assert len(re.findall(r'<strong class="(good|bad|mixed)"', page)) == 16
    assert "This is a quick look" in page
    linked = re.findall(r'href="(groups/\d+)/index.html"', page)
    assert len(set(linked)) == 60
    assert linked == [path.as_posix() for path in group_parameters(make_plan("paper"), "paper")]


@pytest.mark.slow
def test_the_classifier_notebook_reaches_the_articles_figures(tmp_path):
    assert main(["render", "classifier", "-p", "replicates", "2"]) == 0
    page = check_page(tmp_path / "reports" / "classifier")

    def row(model):  # accuracy on train and test, then AUC on both
        cells = re.search(rf"<tr><td>{model}</td>(.*?)</tr>", page)[1]
        return [float(number) for number in re.findall(r"\d\.\d+", cells)]

    for model in ("PyMC Bayes", "PyMC Bayes, vote shares"):
        assert row(model) == pytest.approx([0.975, 1, 0.9996, 1], abs=5e-4)
    assert row("GaussianNB")[:2] == pytest.approx([0.958, 0.967], abs=5e-4)
    assert float(re.search(r"highest r-hat is (\d\.\d+)", page)[1]) <= 1.01
    assert "<p>This section uses simulated data" in page
    assert "<td>20 classes of 4 cases</td><td>Plain</td>" in page


@pytest.mark.parametrize(
    "name",
    [
        "modern",
        "hidden",
        "knowledge",
        "domains",
        "prediction",
        "continuous",
        "gaps",
        "experiments",
        "silander",
        "time_series",
        "robustness",
    ],
)
@pytest.mark.slow
def test_a_bundled_study_gets_its_report(tmp_path, name):
    assert main(["render", name, "-p", "replicates", "1", "-p", "workers", "1"]) == 0
    assert "This is a rough look" in check_page(tmp_path / "reports" / name)
    assert bnlab.load_results(tmp_path / "reports" / name).runs["status"].eq("ok").all()


@pytest.mark.slow
def test_the_real_notebook_goes_on_without_a_table_that_it_cannot_get(tmp_path):
    given = ["-p", "tables", "[petshop, sachs_experiments]", "-p", "replicates", "1"]
    assert main(["render", "real", *given, "-p", "workers", "1"]) == 0
    page = check_page(tmp_path / "reports" / "real")
    assert re.search(r"The table petshop is left out.*BNLAB_DATA.*petshop\.csv", page)
    assert "The tables are sachs, sachs_experiments," in page


@pytest.mark.slow
def test_the_limits_notebook_places_the_learners(tmp_path, study):
    (tmp_path / "small.yaml").write_text(json.dumps(study | {"replicates": 1}))
    given = ["-p", "study", "small.yaml", "-p", "networks", "[asia]", "-p", "workers", "1"]
    assert main(["render", "limits", *given]) == 0
    assert "of the way from floor to ceiling" in check_page(tmp_path / "reports" / "limits")


@pytest.mark.parametrize("path", sorted(BUNDLED.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_notebooks_have_no_outputs_and_use_only_public_names(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    code = "\n".join(cell.source for cell in cells)
    assert set(re.findall(r"\bbnlab\.(\w+)", code)) <= set(bnlab.__all__)


@pytest.mark.parametrize("path", REPORTS, ids=lambda p: p.stem)
def test_cells_are_short_and_introduced_and_a_notebook_checks_itself(path):
    cells = [
        c for c in nbformat.read(path, 4).cells if "parameters" not in c.metadata.get("tags", [])
    ]
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    assert max(len(source.splitlines()) for source in code) <= 20
    assert not any(a.cell_type == b.cell_type == "code" for a, b in itertools.pairwise(cells))
    assert sum(line.startswith("assert ") for source in code for line in source.splitlines()) >= 2
