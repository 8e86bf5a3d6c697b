"""One look for every figure: the style, and the colour of each score and learner."""

import contextlib
import functools
import io
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import matplotlib as mpl
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.text import Text

from bnlab.drawing.fonts import pdf_fonttype, with_fallbacks
from bnlab.drawing.words import word

# Okabe and Ito's colour-blind-safe palette, then four of Paul Tol's.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK, SKY, INK, GREY = "#CC79A7", "#56B4E9", "#222222", "#8A8A8A"
INDIGO, OLIVE, WINE, TEAL = "#332288", "#999933", "#882255", "#44AA99"
PALETTE = [BLUE, ORANGE, GREEN, RED, PINK, SKY, INK, INDIGO, OLIVE, WINE, TEAL, GREY]
_MARKERS, _DASHES = "os^DvP*X<>", ["-", "--", ":", "-."]
_ALIKE = {"h": "o", "H": "o", "8": "o", "p": "o", "d": "D"}  # markers, at the size of print

STYLE: dict[Any, Any] = {
    **sns.axes_style("whitegrid"),
    "axes.prop_cycle": mpl.rcsetup.cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "font.family": with_fallbacks(["sans-serif"]),
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 10,
    "grid.color": "#E8E8E8",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.hashsalt": "bnlab",  # or else the same figure gets other ids each time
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
        shades = sns.color_palette("viridis", len(levels))
        trios = zip(levels, shades, itertools.cycle(_MARKERS))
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


def _at_a_glance(look: Look) -> tuple[Any, str]:
    return look.colour, _ALIKE.get(look.marker, look.marker)


def _spare_looks(fixed: list[Look], n_levels: int) -> Iterator[Look]:
    """Enough looks, each unlike the `fixed` ones and the others. Unused colours come first."""
    used = {look.colour for look in fixed}
    colours = sorted(PALETTE, key=used.__contains__)
    n_pairs = math.lcm(len(colours), len(_MARKERS))  # after which the two cycles would repeat
    beyond = sns.color_palette("husl", n_levels).as_hex()
    shades = itertools.chain(itertools.islice(itertools.cycle(colours), n_pairs), beyond)
    taken = set(map(_at_a_glance, fixed))
    for colour, marker in zip(shades, itertools.cycle(_MARKERS[::-1] if fixed else _MARKERS)):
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
