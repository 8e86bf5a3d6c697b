"""The two views of `bnlab.explore`."""

from typing import Any

from bnlab.reporting.explorer.data_view import DataView
from bnlab.reporting.explorer.study_view import StudyView
from bnlab.study.results import Results


def explore(results: Any = None) -> DataView | StudyView:
    """Widgets for one data set or, given results or the folder that holds them, for a study.

    Leave the view as the last line of a cell. In a report it is a picture of its first state.
    Each view shows the Python that reproduces it. The kernel's stop button ends a long search.

    For one data set, the controls are options of `simulate` and `learn`, and two text boxes take
    any others as in Python: `noise=0.1, shape="scale_free"`. For a study, the filter is a condition
    for `Results.query`, such as `score == "bayes" and shd > 5`. A group's runs are in the order of
    their `class_shd` if the study has that, and else of their `shd`.

    Parameters
    ----------
    results : Results, str or path, optional
        A study's results, or the folder of its report. A relative folder that holds none is looked
        for in the folder above, so that a notebook in `notebooks/` finds `"reports/paper"`.
        Without it, the view simulates one data set, learns from it and compares.

    Returns
    -------
    ipywidgets.VBox
        The view. Its `controls` has the widgets by name, and setting a value redraws it.

    Examples
    --------
    >>> import bnlab
    >>> view = bnlab.explore()
    >>> view.controls["source"].value = "asia"
    >>> view.controls["n_variables"].disabled  # since asia always has eight
    True
    """
    if results is None:
        return DataView()
    if not isinstance(results, Results | str) and not hasattr(results, "__fspath__"):
        raise ValueError(f"explore takes results or their folder, not {type(results).__name__}")
    return StudyView(results)
