"""Running a bundled notebook's analysis on any results, with no kernel and no figures."""

from types import SimpleNamespace
from unittest import mock

import nbformat

from bnlab import report
from bnlab.core.files import find_notebook


def analyse(name, results):
    """The notebook's variables, and its `findings`, after its set-up and its `analysis` cells."""
    cells = [one for one in nbformat.read(find_notebook(name), 4).cells if one.cell_type == "code"]
    parameters, set_up, *rest = cells
    page, variables = mock.Mock(**{"results.return_value": results}), {}
    exec(parameters.source, variables)
    variables["workers"] = 1
    with mock.patch.object(report, "Page", return_value=page):
        for cell in [set_up, *(one for one in rest if "analysis" in one.metadata.get("tags", []))]:
            exec(cell.source, variables)
    findings = [text for call in page.findings.call_args_list for text in call.args[0]]
    return SimpleNamespace(**variables, findings=findings)
