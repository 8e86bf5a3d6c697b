"""A figure on a page: its files, and images of it for wide and for narrow screens."""

import copy
import html
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from bnlab.drawing.display import lighter
from bnlab.drawing.theme import saved

_NARROW = 3.9  # inches, which a phone shows at about their true size
_MOST_STACKED = 12
# It goes by the room that the figure has, since a notebook's is far less than its window's.
_STYLE = (
    "<style>.bnlab-figure {container-type: inline-size; margin: 1.5rem 0} "
    ".bnlab-figure .scroll {overflow-x: auto} .bnlab-figure img {max-width: 100%; height: auto} "
    "@container (max-width: 640px) "
    "{.bnlab-figure img.stacks {content: var(--narrow); width: 420px}}</style>"
)


def cropped(figure: Figure, form: str) -> bytes:
    """A figure's file in some format, with no margin to spare."""
    return saved(figure, format=form, dpi=150, bbox_inches="tight")


def figure_html(figure: Figure, png: bytes, caption: str, link: str) -> str:
    """The figure over its caption, which ends with a link to the PDF at `link`."""
    words, width = html.escape(caption), round(100 * figure.get_figwidth())
    if narrow := stacked(figure):
        source = lighter(cropped(narrow, "svg"), cropped(narrow, "png"))
        fitting = f'class="stacks" style="--narrow: url({source})"'
    else:  # it scrolls before it shrinks past reading
        fitting = f'style="min-width: min({round(0.7 * width)}px, 680px)"'
    source = lighter(cropped(figure, "svg"), png)
    image = f'<img src="{source}" alt="{words}" width="{width}" {fitting}>'
    return (
        f'{_STYLE}<figure class="bnlab-figure"><div class="scroll">{image}</div>'
        f'<figcaption>{words} <a href="{link}">PDF</a></figcaption></figure>'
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
