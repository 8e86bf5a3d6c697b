"""What a notebook puts on its page."""

import copy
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
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from bnlab.core.files import OutputFolder, PathLike
from bnlab.core.names import unknown
from bnlab.core.progress import PAGE_FOLDER
from bnlab.drawing import theme
from bnlab.drawing.display import lighter
from bnlab.drawing.theme import saved
from bnlab.drawing.words import first_sentence, paragraph, to_html
from bnlab.reporting import folders
from bnlab.study.caveats import caveats_of
from bnlab.study.plan import Plan, make_plan
from bnlab.study.results import Results, load_results, manifest_of
from bnlab.study.running import run_plan

_NARROW = 3.9  # inches, which a phone shows at about their true size
_MOST_STACKED = 12
_DPI = 150
# It goes by the room that the figure has, since a notebook's is far less than its window's.
_STYLE = (
    "<style>.bnlab-figure {container-type: inline-size; margin: 1.5rem 0} "
    ".bnlab-figure .scroll {overflow-x: auto} .bnlab-figure img {max-width: 100%; height: auto} "
    "@container (max-width: 640px) "
    "{.bnlab-figure img.stacks {content: var(--narrow); width: 420px}}</style>"
)


def cropped(figure: Figure, *forms: str) -> list[bytes]:
    """A figure's files in some formats, with no margin to spare.

    It is laid out and measured once for all of them, since that takes longer than drawing it.
    """
    engine, dpi = figure.get_layout_engine(), figure.dpi
    with mpl.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        try:
            figure.set_dpi(_DPI)
            figure.draw_without_rendering()
            box = figure.get_tightbbox().padded(mpl.rcParams["savefig.pad_inches"])
            figure.set_layout_engine(None)  # which means none only under those settings
            return [saved(figure, format=form, dpi=_DPI, bbox_inches=box) for form in forms]
        finally:
            figure.set_layout_engine(engine)
            figure.set_dpi(dpi)


def figure_html(figure: Figure, source: str, caption: str, link: str) -> str:
    """The figure's picture at `source` over its caption, which ends with a `link` to its PDF."""
    words, width = html.escape(caption), round(100 * figure.get_figwidth())
    if narrow := stacked(figure):
        column = lighter(*cropped(narrow, "svg", "png"))
        fitting = f'class="stacks" style="--narrow: url({column})"'
    else:  # it scrolls before it shrinks past reading
        fitting = f'style="min-width: min({round(0.7 * width)}px, 680px)"'
    image = f'<img src="{source}" alt="{words}" width="{width}" {fitting}>'
    return (
        f'{_STYLE}<figure class="bnlab-figure"><div class="scroll">{image}</div>'
        f'<figcaption>{words} <a href="{link}" class="beside">PDF</a></figcaption></figure>'
    )


def share_legend(figure: Figure) -> None:
    """Give panels one legend below them, if theirs are the same or the start of the longest."""
    legends = [legend for ax in figure.axes if (legend := ax.get_legend())]
    legends.sort(key=lambda legend: -len(legend.get_texts()))
    labels = [[text.get_text() for text in legend.get_texts()] for legend in legends]
    if len(legends) > 1 and all(own == labels[0][: len(own)] for own in labels):
        _move_below(figure, legends)


def stacked(figure: Figure) -> Figure | None:
    """A narrow copy with its panels in one column, if they are a plain grid that can be so."""
    places: list[Any] = [ax.get_subplotspec() for ax in figure.axes]
    is_grid = all(places) and len({id(place.get_gridspec()) for place in places}) == 1
    is_drawing = len(places) == 1 and not figure.axes[0].axison  # which is as narrow as it can be
    is_wide = figure.get_figwidth() > 1.3 * _NARROW and figure.get_constrained_layout()
    if not (is_grid and is_wide and len(places) <= _MOST_STACKED) or is_drawing:
        return None
    try:
        narrow = copy.deepcopy(figure)
    except Exception:  # a user's artist may hold anything
        return None
    n_rows = places[0].get_gridspec().nrows
    height = (figure.get_figheight() - sum(map(_inches, figure.legends))) / n_rows
    narrow.set_size_inches(_NARROW, len(places) * min(height, max(3.2, 0.25 * _n_rows(figure))))
    column = narrow.add_gridspec(len(places), 1)
    for row, ax in enumerate(narrow.axes):
        _stand_alone(ax, figure.axes[row])
        ax.set_subplotspec(column[row])
    beside = [one for ax in narrow.axes if len(places) == 1 and (one := ax.get_legend())]
    if legends := narrow.legends or beside:
        _move_below(narrow, legends[:1])
    return narrow


def _stand_alone(ax: Axes, original: Any) -> None:
    """Give a panel the words that it left to others in its column, or in its row."""
    place, panels = original.get_subplotspec(), original.figure.axes
    column = [one for one in panels if one.get_subplotspec().colspan == place.colspan]
    row = [one for one in panels if one.get_subplotspec().rowspan == place.rowspan]
    ax.tick_params(labelleft=True, labelbottom=True)
    for text, others in (
        (ax.title, [one.get_title() for one in column[:1]]),
        (ax.xaxis.label, [one.get_xlabel() for one in column if _shares(original, one, "x")]),
        (ax.yaxis.label, [one.get_ylabel() for one in row if _shares(original, one, "y")]),
    ):
        text.set_text(next(filter(None, [text.get_text(), *others]), ""))


def _shares(first: Axes, second: Axes, axis: str) -> bool:
    return getattr(first, f"get_shared_{axis}_axes")().joined(first, second)


def _n_rows(figure: Figure) -> int:
    """The most ticks down any panel. Rows of dots need a line each."""
    return max(len(ax.get_yticks()) for ax in figure.axes)


def _inches(legend: Legend) -> float:
    return legend.get_window_extent().height / legend.figure.dpi


def _move_below(figure: Figure, legends: list[Legend]) -> None:
    """Put the first legend below the panels, in as many columns as fit, and remove them all."""
    words = [text.get_text() for text in legends[0].get_texts()]
    per_row = int(11 * figure.get_figwidth() / (max(map(len, words), default=0) + 7))
    rows = max(-(-len(words) // max(per_row, 1)), 1)
    handles: list[Any] = legends[0].legend_handles
    title = legends[0].get_title().get_text()
    for legend in legends:
        if legend in figure.legends:  # in a copy, its own `remove` would turn to the original
            figure.legends.remove(legend)
        else:
            legend.remove()
    figure.legend(
        handles, words, title=title, loc="outside lower center", ncols=-(-len(words) // rows) or 1
    )
    figure.set_figheight(figure.get_figheight() + 0.2 * (rows + 1))


def group_parameters(plan: Plan, study: str) -> dict[Path, dict[str, Any]]:
    """For each group, its page's folder within the report's, and the notebook's parameters."""
    pages = {}
    for number, group in enumerate(plan.groups, 1):
        source = group.source
        is_random = source.builtin and source.name == "random"
        is_plain = is_random and source.canonical().keys() <= {"n_variables", "max_parents"}
        if not is_plain or not group.recording.is_plain():
            raise ValueError(
                f"--group-pages covers random sources that set only n_variables and max_parents, "
                f"which {group.columns['source']} is not"
            )
        pages[_folder(number)] = {
            "n_variables": source.settings["n_variables"],
            "n_cases": group.n_cases,
            "max_parents": source.settings["max_parents"],
            "replicates": plan.replicates,
            "seed": plan.seed,
            "study": study,
            "workers": 1,
        }
    return pages


def links_html(manifest: dict[str, Any], out: Path) -> str:
    """A table of links to the groups' pages in `out`, with a row for each source."""
    rows: dict[str, str] = {}
    for number, group in enumerate(manifest["groups"], 1):
        source, n_cases = group["columns"]["source"], group["columns"]["n_cases"]
        link = f'<td><a href="{_link(out / _folder(number))}/index.html">{n_cases:,} cases</a></td>'
        rows[source] = rows.get(source, "") + link
    body = "".join(f"<tr><td>{html.escape(name)}</td>{row}</tr>" for name, row in rows.items())
    return (
        '<figure class="table beside"><figcaption>Each group has a page.</figcaption>'
        f'<div class="scroll"><table>{body}</table></div></figure>'
    )


def _link(file: Path) -> str:
    """Its address from the page that is being made or, in JupyterLab, from the notebook."""
    page = os.environ.get(PAGE_FOLDER)
    try:
        path = os.path.relpath(file.resolve(), page) if page else os.path.relpath(file)
    except ValueError:  # on another drive
        return file.resolve().as_uri()
    return quote(Path(path).as_posix())


def _folder(number: int) -> Path:
    return Path("groups", f"{number:02}")


class Page:
    """A report in the making, in a notebook. Whatever text it is given stays text.

    Making one switches matplotlib to bnlab's style.

    Parameters
    ----------
    out : str or path
        The folder for its files. One that holds a report on another study or table is refused.
    about : str or path, optional
        What to title the report with: some text, or the `Path` of the table that it is on. By
        default it is the name of the study that `results` gives, and "" gives no title.
    title : str, optional
        Words to show in place of `about`, as for one of several reports on a table.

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

    def __init__(
        self, out: PathLike, about: PathLike | None = None, *, title: str | None = None
    ) -> None:
        self._out, self._is_titled, self._has_figures = Path(out).expanduser(), False, False
        self._names: list[str] = []
        self._caveats: list[str] = []
        mpl.rcParams.update(theme.STYLE)
        if isinstance(about, os.PathLike):
            table = Path(about).expanduser()
            subject = folders.table_subject(table, self._out)
            folders.check_subject(self._out, subject)
            self._claim(subject)
            about = table.name if table.is_absolute() else table.as_posix()
        elif about is not None and (held := folders.subject_of(self._out)) and held.kind == "table":
            folders.check_subject(self._out, folders.Subject("example", str(about)))
        if title or about is not None:
            self._title(title or str(about))

    def results(
        self, study: PathLike | Mapping[str, Any] | None, *, workers: int | None = None, **keys: Any
    ) -> Results:
        """Run `study` in this page's folder; with None, load the study that was last run there.

        Each of `keys` that is not None replaces that key of the study, as in `replicates=5`.
        `workers` is the number of processes, by default one per core.
        """
        keys = {key: value for key, value in keys.items() if value is not None}
        if study is not None:
            plan = make_plan(study, **keys)
            kind = folders.PART if "sources" in keys else "study"
            subject = folders.study_subject(plan, self._out, kind)
            folders.check_subject(self._out, subject)
            results = run_plan(plan, self._out, workers)
            self._claim(subject)
        elif keys:
            raise ValueError(f"{next(iter(keys))} cannot be changed without a study to run")
        else:
            results = load_results(self._out)
        self._names += [*results.runs["learner"].unique(), *results.runs["source"].unique()]
        self._caveats += caveats_of(results.runs)
        self._title(manifest_of(results)["name"])
        return results

    def text(self, text: str) -> None:
        """Show a paragraph."""
        _show(paragraph(text))

    def findings(self, findings: Iterable[str]) -> None:
        """Show a box of findings, each with its first sentence in bold.

        The index of reports shows the first such sentence that is not among the study's caveats.
        """
        items = []
        for finding in findings:
            lead = first_sentence(finding, self._names)
            rest = html.escape(finding[len(lead) :])
            kind = ' class="caveat"' if finding in self._caveats else ""
            items.append(f"<li{kind}><strong>{html.escape(lead)}</strong>{rest}</li>")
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
        _show(to_html(frame, chosen, f"{caption} {note}" if note else caption))

    def figure(self, figure: Figure, name: str, caption: str) -> None:
        """Show a figure, and save it as `figures/<name>.png` and `.pdf`.

        Panels whose legends are the same, or the start of the longest, share one. On a narrow
        screen, the panels are stacked.
        """
        if not re.fullmatch(r"\w[\w .-]*", name):
            raise ValueError(f"{name!r} cannot be the name of a figure's file")
        plt.close(figure)
        share_legend(figure)
        png, pdf, svg = cropped(figure, "png", "pdf", "svg")
        OutputFolder(self._out).write({f"figures/{name}.png": png, f"figures/{name}.pdf": pdf})
        self._has_figures, link = True, _link(self._out / "figures" / f"{name}.pdf")
        _show(figure_html(figure, lighter(svg, png), caption, link))

    def group_links(self, results: Results) -> None:
        """Show links to the pages that `bnlab run --group-pages` writes."""
        _show(links_html(manifest_of(results), self._out))

    def provenance(self, results: Results) -> None:
        """Show what it takes to repeat a study: its file, its seed and the versions."""
        manifest = manifest_of(results)
        versions = ", ".join(f"{name} {number}" for name, number in manifest["versions"].items())
        _show(
            f"<pre>{html.escape(manifest['study'])}</pre>"
            f"<p>Seed {manifest['seed']}. Run with {html.escape(versions)}.</p>"
        )

    def _claim(self, subject: folders.Subject) -> None:
        """Figures of the study or table as it was before must not stay beside the new ones."""
        folder = OutputFolder(self._out)
        earlier = folder.notes.get("subject", {}).get("content")
        if earlier not in (None, subject.content) and not self._has_figures:
            folder.remove(folder.holding("figures/*"))
        folders.claim(self._out, subject)

    def _title(self, about: str) -> None:
        if about and not self._is_titled:
            _show(f'<p class="subject">{html.escape(about)}</p>')
        self._is_titled = True


def _show(markup: str) -> None:
    # JupyterLab would typeset whatever stands between two dollar signs.
    display(HTML(f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'))
