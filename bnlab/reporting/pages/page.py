"""The pieces that a notebook puts on its page."""

import html
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import matplotlib as mpl
import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, display
from matplotlib.figure import Figure

from bnlab.core.files import OutputFolder, PathLike
from bnlab.core.names import unknown
from bnlab.drawing import html_tables, theme
from bnlab.drawing.words import first_sentence
from bnlab.reporting.pages import figures, folders
from bnlab.reporting.pages.group_pages import links_html
from bnlab.study.plan import make_plan
from bnlab.study.results import Results, load_results, manifest_of
from bnlab.study.running import run_plan


class Page:
    """A report in the making, in a notebook. Whatever text it is given stays text.

    Making one switches matplotlib to bnlab's style.

    Parameters
    ----------
    out : str or path
        The folder for its files. One that holds a report on another study or table is refused.
    about : str or path, optional
        What to title the report with: some text, or the `Path` of the table that it is on. By
        default it is the name of the study that `results` gives.

    Examples
    --------
    >>> import tempfile, bnlab
    >>> folder = tempfile.TemporaryDirectory()
    >>> page = bnlab.report.Page(folder.name)
    >>> results = page.results("example", replicates=2, workers=1)
    <IPython.core.display.HTML object>
    >>> page.findings(bnlab.report.findings(results))
    <IPython.core.display.HTML object>
    >>> folder.cleanup()
    """

    def __init__(self, out: PathLike, about: PathLike | None = None) -> None:
        self._out, self._is_titled = Path(out).expanduser(), False
        self._names: list[str] = []
        mpl.rcParams.update(theme.STYLE)
        if isinstance(about, os.PathLike):
            table = Path(about).expanduser()
            subject = folders.table_subject(table, self._out)
            folders.check_subject(self._out, subject)
            folders.claim(self._out, subject)
            about = table.name if table.is_absolute() else table.as_posix()
        elif about is not None and (held := folders.subject_of(self._out)) and held.kind == "table":
            folders.check_subject(self._out, folders.Subject("example", str(about)))
        if about is not None:
            self._title(str(about))

    def results(
        self, study: PathLike | Mapping[str, Any] | None, *, workers: int | None = None, **keys: Any
    ) -> Results:
        """Run `study` in this page's folder; with None, load the study that was last run there.

        Each of `keys` that is not None replaces that key of the study, as in `replicates=5`.
        """
        keys = {key: value for key, value in keys.items() if value is not None}
        if study is not None:
            plan = make_plan(study, **keys)
            kind = folders.PART if "sources" in keys else "study"
            subject = folders.study_subject(plan, self._out, kind)
            folders.check_subject(self._out, subject)
            results = run_plan(plan, self._out, workers)
            folders.claim(self._out, subject)
        elif keys:
            raise ValueError(f"{next(iter(keys))} cannot be changed without a study to run")
        else:
            results = load_results(self._out)
        self._names += [*results.runs["learner"].unique(), *results.runs["source"].unique()]
        self._title(manifest_of(results)["name"])
        return results

    def text(self, text: str) -> None:
        """Show a paragraph."""
        _show(html_tables.paragraph(text))

    def findings(self, findings: Iterable[str]) -> None:
        """Show a box of findings, each with its first sentence in bold."""
        items = []
        for finding in findings:
            lead = first_sentence(finding, self._names)
            rest = html.escape(finding[len(lead) :])
            items.append(f"<li><strong>{html.escape(lead)}</strong>{rest}</li>")
        _show(f'<ul class="findings">{"".join(items)}</ul>')

    def table(
        self, frame: pd.DataFrame, caption: str, *, columns: Sequence[str] | None = None
    ) -> None:
        """Show some or all columns of a frame. A metric of a summary brings its interval."""
        for column in columns or ():
            if column not in frame.columns:
                raise unknown("column", column, map(str, frame.columns))
        ends = {f"{column}_{end}" for column in frame.columns for end in ("low", "high")}
        chosen = [column for column in columns or frame.columns if column not in ends]
        note = frame.attrs.get("note")  # as a ranking has
        _show(html_tables.to_html(frame, chosen, f"{caption} {note}" if note else caption))

    def figure(self, figure: Figure, name: str, caption: str) -> None:
        """Show a figure, and save it as `figures/<name>.png` and `.pdf`.

        Panels whose legends are the same, or the start of the longest, share one. On a narrow
        screen, the panels are stacked.
        """
        if not re.fullmatch(r"\w[\w .-]*", name):
            raise ValueError(f"{name!r} cannot be the name of a figure's file")
        plt.close(figure)
        figures.share_legend(figure)
        png, pdf = (figures.cropped(figure, form) for form in ("png", "pdf"))
        OutputFolder(self._out).write({f"figures/{name}.png": png, f"figures/{name}.pdf": pdf})
        _show(figures.figure_html(figure, png, caption, f"figures/{quote(name)}.pdf"))

    def group_links(self, results: Results) -> None:
        """Show links to the pages that `bnlab run --group-pages` writes."""
        _show(links_html(manifest_of(results)))

    def provenance(self, results: Results) -> None:
        """Show what it takes to repeat a study: its file, its seed and the versions."""
        manifest = manifest_of(results)
        versions = ", ".join(f"{name} {number}" for name, number in manifest["versions"].items())
        _show(
            f"<pre>{html.escape(manifest['study'])}</pre>"
            f"<p>Seed {manifest['seed']}. Run with {html.escape(versions)}.</p>"
        )

    def _title(self, about: str) -> None:
        if not self._is_titled:
            _show(f'<p class="subject">{html.escape(about)}</p>')
        self._is_titled = True


def _show(markup: str) -> None:
    # JupyterLab would typeset whatever stands between two dollar signs.
    display(HTML(f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'))
