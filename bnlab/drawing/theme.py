"""One look for every figure: fonts, colours, legends and saving."""

import contextlib
import functools
import io
import itertools
import math
import textwrap
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

from bnlab.drawing.words import word

_SCRIPTS = ("あ図", "这图", "한")
# Sans-serif faces with Japanese forms of the shared characters. Any other font comes after them.
_PREFERRED = (
    "IPAexGothic",
    "IPAPGothic",
    "Yu Gothic",
    "Meiryo",
    "Hiragino Sans",
    "Noto Sans CJK JP",
    "Noto Sans JP",
)


@functools.cache
def fallbacks() -> tuple[str, ...]:
    """The families to try for a character that the first font lacks."""
    manager, installed = font_manager.fontManager, set(font_manager.findSystemFonts())
    # matplotlib lists the fonts once and keeps that list on disk, so it misses newer ones.
    for path in sorted(installed - {font.fname for font in manager.ttflist}):
        with contextlib.suppress(OSError, RuntimeError, ValueError):  # such as a bitmap font
            manager.addfont(path)
    files = {font.name: font.fname for font in manager.ttflist if font.fname in installed}
    families = [name for name in _PREFERRED if name in files] + sorted(files)
    found: list[str] = []
    for sample in _SCRIPTS:
        fitting = (name for name in [*found, *families] if _covers(files[name], sample))
        if (name := next(fitting, None)) and name not in found:
            found.append(name)
    return tuple(found)


def with_fallbacks(families: list[str]) -> list[str]:
    """`families`, and then those of the fallbacks that it lacks."""
    return list(dict.fromkeys([*families, *fallbacks()]))


def pdf_fonttype(figure: Figure) -> int:
    """42, which publishers ask for, or 3 for East Asian text in a font that is not TrueType.

    As type 42, matplotlib declares an OpenType font such as Noto Sans CJK to be TrueType, and so
    writes a faulty file.
    """
    characters = {one for text in figure.findobj(Text) for one in text.get_text()}
    if not any(unicodedata.east_asian_width(one) in ("W", "F", "H") for one in characters):
        return 42
    for family in fallbacks():  # in the order in which matplotlib tries them
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        font = FT2Font(path)
        drawn = {one for one in characters if not one.isascii() and font.get_char_index(ord(one))}
        if drawn and not path.lower().endswith(".ttf"):
            return 3
        characters -= drawn
    return 42


def _covers(path: str, sample: str) -> bool:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return False
    if "lastresort" in font.family_name.replace(" ", "").lower():  # which has only placeholders
        return False
    return all(font.get_char_index(ord(character)) for character in sample)


# Okabe and Ito's colour-blind-safe palette, then four of Paul Tol's.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK, SKY, INK, GREY = "#CC79A7", "#56B4E9", "#222222", "#8A8A8A"
INDIGO, OLIVE, WINE, TEAL = "#332288", "#999933", "#882255", "#44AA99"
PALETTE = [BLUE, ORANGE, GREEN, RED, PINK, SKY, INK, INDIGO, OLIVE, WINE, TEAL, GREY]
_MARKERS, _DASHES = "os^DvP*X<>", ["-", "--", ":", "-."]
_ALIKE = {"h": "o", "H": "o", "8": "o", "p": "o", "d": "D"}  # markers, at the size of print

STYLE: dict[Any, Any] = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    "axes.axisbelow": True,
    "axes.edgecolor": "#CCCCCC",
    "axes.facecolor": "white",
    "axes.grid": True,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "figure.facecolor": "white",
    "font.family": with_fallbacks(["sans-serif"]),
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 10,
    "grid.color": "#E8E8E8",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.solid_capstyle": "round",
    "patch.edgecolor": "white",
    "patch.force_edgecolor": True,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.hashsalt": "bnlab",  # or else the same figure gets other ids each time
    "xtick.bottom": False,
    "ytick.left": False,
}


class Look(NamedTuple):
    """How one level of a variable is drawn and named."""

    label: str
    colour: Any
    marker: str = "o"
    dashes: Any = "-"


SCORES = {
    "bdeu_2005": Look("BDeu of 2005", RED, "o"),
    "bdeu": Look("BDeu", ORANGE, "D"),
    "bayes": Look("BAYES", GREEN, "s"),
    "mdl": Look("MDL", BLUE, "^"),
    "aic": Look("AIC", SKY, "v"),
    "k2": Look("K2 score", GREY, "P"),
    "qnml": Look("qNML", PINK, "X"),
    "sparse_qnml": Look("Sparse qNML", TEAL, "p"),
    "fnml": Look("fNML", INK, "*"),
    "gaussian_bic": Look("Gaussian BIC", INDIGO, "<"),
    "bge": Look("BGe", OLIVE, ">"),
    "additive": Look("Additive", WINE, "h"),
}
METHODS = {
    "hill_climb": Look("Hill climbing", INDIGO, "o", "-"),
    "repeated_hill_climb": Look("Repeated hill climbing", TEAL, "s", "--"),
    "k2": Look("K2", WINE, "^", ":"),
    "tabu": Look("Tabu", OLIVE, "D", "-."),
    "boss": Look("BOSS", SKY, "v", (0, (6, 2))),
    "exact": Look("Exact", INK, "*", (0, (1, 3))),
    "ges": Look("GES", ORANGE, "P", (0, (3, 1, 1, 1, 1, 1))),
    "pc": Look("PC", PINK, "X", "--"),
    "fci": Look("FCI", RED, "d", "-"),
    "mmhc": Look("MMHC", BLUE, "H", "-."),
    "three_phase": Look("Three-phase", GREEN, "8", ":"),
    "chow_liu": Look("Chow-Liu", GREY, "<", "-."),
    "naive_bayes": Look("Naive Bayes", RED, ">", ":"),
    "posterior": Look("Posterior", GREEN, "h", "-"),
    "sort_regress": Look("Sort and regress", BLUE, "p", ":"),
}


def literal(text: Any) -> str:
    """Text that matplotlib will not take for mathematics."""
    return str(text).replace("$", r"\$")


def looks(runs: pd.DataFrame, column: str) -> dict[str, Look]:
    """A look for each level of `column`, by its `word`.

    Scores and searches always have the same ones. A learner has its score's colour and its
    search's marker, unless that would not tell it from another.
    """
    firsts = runs.drop_duplicates(column)
    if pd.api.types.is_numeric_dtype(runs[column]):
        levels = [word(level) for level in firsts[column].sort_values()]
        trios = zip(levels, _shades("viridis", len(levels)), itertools.cycle(_MARKERS))
        return {level: Look(level, shade, marker) for level, shade, marker in trios}
    fixed: dict[str, Look] = {}
    for level, method, score in zip(firsts[column], firsts["method"], firsts["score"], strict=True):
        look = {"score": SCORES, "method": METHODS}.get(column, {}).get(level)
        if column == "learner" and method in METHODS:
            colour = SCORES.get(score, METHODS[method]).colour
            look = METHODS[method]._replace(label=level, colour=colour)
        if look and _at_a_glance(look) not in map(_at_a_glance, fixed.values()):
            fixed[level] = look
    spare = _spare_looks(list(fixed.values()), len(firsts))
    result = {}
    for i, level in enumerate(map(word, firsts[column])):
        dashes = _DASHES[i // len(PALETTE) % len(_DASHES)]
        result[level] = fixed.get(level) or next(spare)._replace(label=level, dashes=dashes)
    return result


def _shades(scale: str, n: int) -> list[str]:
    """Evenly spaced colours of a scale, without its two ends."""
    return list(map(mpl.colors.to_hex, mpl.colormaps[scale](np.linspace(0, 1, n + 2)[1:-1])))


def _at_a_glance(look: Look) -> tuple[Any, str]:
    return look.colour, _ALIKE.get(look.marker, look.marker)


def _spare_looks(fixed: list[Look], n_levels: int) -> Iterator[Look]:
    """Enough looks, each unlike the `fixed` ones and the others. What is unused comes first."""
    used = {look.colour for look in fixed}
    colours = sorted(PALETTE, key=used.__contains__)
    n_pairs = math.lcm(len(colours), len(_MARKERS))  # after which the two cycles would repeat
    beyond = _shades("turbo", n_levels)
    shades = itertools.chain(itertools.islice(itertools.cycle(colours), n_pairs), beyond)
    taken = set(map(_at_a_glance, fixed))
    worn = {look.marker for look in fixed}
    markers = sorted(_MARKERS[::-1] if fixed else _MARKERS, key=worn.__contains__)
    for colour, marker in zip(shades, itertools.cycle(markers)):
        if (colour, marker) not in taken:
            taken.add((colour, marker))
            yield Look("", colour, marker)


def styled() -> contextlib.AbstractContextManager[None]:
    """Our style, for a while."""
    return _settings(STYLE)


@contextlib.contextmanager
def plotting(ax: Axes | None, size: tuple[float, float]) -> Iterator[Axes]:
    """`ax`, or new axes in our style, to make a plot on. No global setting outlasts it.

    Their text falls back on the machine's East Asian fonts, and their figure saves with TrueType.
    """
    if ax is None:
        with styled():
            ax = plt.subplots(figsize=size)[1]
    for text in ax.findobj(Text):
        text.set_fontfamily(with_fallbacks(text.get_fontfamily()))
    # A figure has no setting for the type of its fonts, so this one gets a `savefig` of its own.
    figure: Any = ax.figure.figure
    figure.savefig = functools.partial(_savefig, figure)
    with _settings({"font.family": with_fallbacks(mpl.rcParams["font.family"])}):
        yield ax


def saved(figure: Figure, **options: Any) -> bytes:
    """The content of a figure's file, with the options of `savefig`."""
    with io.BytesIO() as file:
        _savefig(figure, file, **options)
        return file.getvalue()


def _savefig(figure: Figure, fname: Any, **options: Any) -> None:
    """Embed TrueType, since publishers refuse matplotlib's default of Type 3."""
    fonts = dict.fromkeys(["pdf.fonttype", "ps.fonttype"], pdf_fonttype(figure))
    # `PdfPages` writes its fonts later, by the global setting, and the text has to match them.
    with _settings({} if isinstance(fname, PdfPages) else fonts):
        type(figure).savefig(figure, fname, **options)


@contextlib.contextmanager
def _settings(settings: dict[Any, Any]) -> Iterator[None]:
    """Some of matplotlib's settings, for a while.

    `rc_context` would put every setting back. That includes interactive mode, which a kernel turns
    on with its first figure, and without which it shows no more of them.
    """
    before = {key: mpl.rcParams[key] for key in settings}
    mpl.rcParams.update(settings)
    try:
        yield
    finally:
        mpl.rcParams.update(before)


COLUMN = 3.25  # inches, in most two-column papers
SMALL_TYPE, SMALLEST_TYPE = 8, 7  # points
_PAGE, _NARROW = 7.2, 4.5  # inches: the widest text of a paper, and too little for a legend beside
_LEAST_HEIGHT = 1.9  # inches, for axes with their labels
_BELOW_LABELS = 27 / 72  # inches from the axes to the foot of their label, in small type
_CHARACTERS = 15  # to an inch of the smallest type
_MARGINS = ("left", "right", "bottom", "top")


def is_small(ax: Axes) -> bool:
    """Whether these are narrow axes on a figure that is sized for print."""
    return _figure(ax).get_figwidth() <= _PAGE and _room(ax)[1] < _NARROW


def wrapped(ax: Axes, label: str, share: float) -> str:
    """On small axes, `label` in lines that take at most that share of their room."""
    if not is_small(ax):
        return label
    width = max(int(share * _room(ax)[1] * _CHARACTERS), 8)
    if len(label) <= width:
        return label
    return textwrap.fill(label.replace("(", " (", 1).replace("  ", " "), width)


def fit_type(ax: Axes) -> None:
    """Give small axes small type, and a layout that keeps their labels on the figure."""
    if not is_small(ax):
        return
    ax.tick_params(which="both", labelsize=SMALLEST_TYPE, pad=2)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(SMALL_TYPE)
        axis.labelpad = 2
    _lay_out(ax)


def add_legend(ax: Axes, handles: list[Line2D], title: str) -> None:
    """Put a legend beside the axes or, if they are small, below them."""
    _lay_out(ax)
    style: dict[str, Any] = {"title": title, "frameon": False}
    if not is_small(ax):
        style |= {"ncols": 1 + len(handles) // 26, "fontsize": 9, "alignment": "left"}
        ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.01, 1), **style)
        return
    figure, grid = _figure(ax), ax.get_gridspec()
    down = ScaledTranslation(0, -_BELOW_LABELS, figure.dpi_scale_trans)
    legend = _in_columns(
        ax,
        handles,
        most=5,
        bbox_to_anchor=(_room(ax)[0], 0),
        bbox_transform=blended_transform_factory(ax.figure.transSubfigure, ax.transAxes + down),
        fontsize=SMALLEST_TYPE,
        title_fontsize=SMALLEST_TYPE,
        markerscale=0.75,
        borderaxespad=0,
        **style,
    )
    # The figure grows taller before the legend squeezes its axes flat.
    up, n_rows = legend.get_window_extent().height / figure.dpi, grid.nrows if grid else 1
    if up > figure.get_figheight() / n_rows / 4:
        figure.set_figheight(max(figure.get_figheight(), n_rows * (_LEAST_HEIGHT + up)))


def legend_under(ax: Axes, handles: list[Line2D], most: int, **style: Any) -> None:
    """A legend for a drawing. Axes that were placed by hand give up the room that it lacks."""
    _lay_out(ax)
    size = 9 if _room(ax)[1] > 1.1 * COLUMN else SMALLEST_TYPE
    style |= {"bbox_to_anchor": (0.5, 0), "fontsize": size, "frameon": False}
    legend = _in_columns(ax, handles, most, **style)
    lacking = (2 - legend.get_window_extent().y0) / ax.figure.bbox.height  # with a pixel or two
    left, bottom, width, height = ax.get_position().bounds
    if _figure(ax).get_layout_engine() is None and 0 < lacking < height:
        ax.set_position((left, bottom + lacking, width, height - lacking))


def _in_columns(ax: Axes, handles: list[Line2D], most: int, **style: Any) -> Legend:
    """A legend that hangs from its anchor, in as many columns as fit, up to `most`."""
    labels = [wrapped(ax, str(handle.get_label()), 0.85) for handle in handles]
    style |= {"borderpad": 0, "columnspacing": 0.8, "handletextpad": 0.4, "labelspacing": 0.3}
    for n_columns in range(min(len(handles), most), 0, -1):
        legend = ax.legend(handles, labels, loc="upper center", ncols=n_columns, **style)
        if legend.get_window_extent().width / ax.figure.dpi <= _room(ax)[1] - 0.15:
            break
    return legend


def _lay_out(ax: Axes) -> None:
    """Keep labels and legends on the figure, unless its user has chosen a layout or margins."""
    figure, usual = _figure(ax), vars(mpl.figure.SubplotParams())
    is_by_hand = any(getattr(figure.subplotpars, side) != usual[side] for side in _MARGINS)
    in_one_grid = {one.get_gridspec() for one in figure.axes} == {ax.get_gridspec()} - {None}
    if figure.get_layout_engine() is None and in_one_grid and not is_by_hand:
        figure.set_layout_engine("constrained")


def _room(ax: Axes) -> tuple[float, float]:
    """The part of the figure for `ax` and its labels: its centre as a share, and its inches."""
    if place := ax.get_subplotspec():
        edges = np.cumsum([0, *np.ravel(place.get_gridspec().get_width_ratios())])
        left, right = edges[[place.colspan.start, place.colspan.stop]] / edges[-1]
    else:
        left, right = ax.get_position().intervalx
    return (left + right) / 2, (right - left) * ax.figure.bbox.width / ax.figure.dpi


def _figure(ax: Axes) -> Any:
    """The whole figure, even of axes on a subfigure."""
    return ax.figure.figure
