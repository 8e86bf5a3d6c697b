"""The two views of `bnlab.explore`."""

from typing import Any

from bnlab.reporting.explorer.data_view import DataView
from bnlab.reporting.explorer.study_view import StudyView
from bnlab.study.results import Results


def explore(results: Any = None) -> DataView | StudyView:
    """Widgets for one data set or, given results or the folder that holds them, for a study.

    Leave the view as the last line of a cell. In a report it is a picture of its first state.
    """
    if results is None:
        return DataView()
    if not isinstance(results, Results | str) and not hasattr(results, "__fspath__"):
        raise ValueError(f"explore takes results or their folder, not {type(results).__name__}")
    return StudyView(results)
