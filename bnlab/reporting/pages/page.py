"""The pieces that a notebook puts on its page."""

import base64
import html
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, display
from matplotlib.figure import Figure

from bnlab.core.files import PathLike
from bnlab.core.names import unknown
from bnlab.drawing import html_tables, theme
from bnlab.reporting.pages.group_pages import links_html
from bnlab.study.planning.plan import make_plan
from bnlab.study.results import Results, load_results, manifest_of
from bnlab.study.running.run_study import run_plan


class Page:
    """A report in the making, whose files go to the folder `out`.

    Making one switches matplotlib to bnlab's style. Whatever text it is given stays text.
    """

    def __init__(self, out: PathLike) -> None:
        self._out = Path(out).expanduser()
        mpl.rcParams.update(theme.STYLE)

    def results(
        self, study: PathLike | Mapping[str, Any] | None, *, workers: int | None = None, **keys: Any
    ) -> Results:
        """Run `study` in this page's folder; with None, load the study that was last run there.

        Each of `keys` that is not None replaces that key of the study, as in `replicates=5`.
        """
        keys = {key: value for key, value in keys.items() if value is not None}
        if study is not None:
            return run_plan(make_plan(study, **keys), self._out, workers)
        if keys:
            raise ValueError(f"{next(iter(keys))} cannot be changed without a study to run")
        return load_results(self._out)

    def text(self, text: str) -> None:
        """Show a paragraph."""
        _show(html_tables.paragraph(text))

    def findings(self, findings: Iterable[str]) -> None:
        """Show a box of findings, each with its first sentence in bold."""
        items = []
        for finding in findings:
            lead, stop, rest = html.escape(finding).partition(". ")
            items.append(f"<li><strong>{lead}{stop}</strong>{rest}</li>")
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
        _show(html_tables.to_html(frame, chosen, caption))

    def figure(self, figure: Figure, name: str, caption: str) -> None:
        """Show a figure, and save it as `figures/<name>.png` and `.pdf`.

        Panels whose legends are the same, or the start of the longest, share one.
        """
        if not re.fullmatch(r"\w[\w .-]*", name):
            raise ValueError(f"{name!r} cannot be the name of a figure's file")
        _share_legend(figure)
        folder = self._out / "figures"
        folder.mkdir(parents=True, exist_ok=True)
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=150, bbox_inches="tight")
        (folder / f"{name}.png").write_bytes(png.getvalue())
        figure.savefig(folder / f"{name}.pdf", bbox_inches="tight")
        plt.close(figure)
        source, words = base64.b64encode(png.getvalue()).decode(), html.escape(caption)
        width = round(100 * figure.get_figwidth())
        _show(
            f'<figure><div class="scroll"><img src="data:image/png;base64,{source}" alt="{words}" '
            f'width="{width}"></div><figcaption>{words}</figcaption></figure>'
        )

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


def _show(markup: str) -> None:
    # JupyterLab would typeset whatever stands between two dollar signs.
    display(HTML(f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'))


def _share_legend(figure: Figure) -> None:
    legends = [legend for ax in figure.axes if (legend := ax.get_legend())]
    legends.sort(key=lambda legend: -len(legend.get_texts()))
    labels = [[text.get_text() for text in legend.get_texts()] for legend in legends]
    if len(legends) < 2 or any(own != labels[0][: len(own)] for own in labels):
        return
    words = labels[0]
    per_row = int(11 * figure.get_figwidth() / (max(map(len, words)) + 7))
    rows = -(-len(words) // max(per_row, 1))
    handles: list[Any] = legends[0].legend_handles
    title = legends[0].get_title().get_text()
    for legend in legends:
        legend.remove()
    figure.legend(
        handles, words, title=title, loc="outside lower center", ncols=-(-len(words) // rows)
    )
    figure.set_figheight(figure.get_figheight() + 0.2 * (rows + 1))
