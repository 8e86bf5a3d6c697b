"""Columns, estimates and users' text as words, LaTeX and HTML."""

import html
import math
import numbers
import re
import string
import unicodedata
from collections.abc import Iterable
from typing import Any

import pandas as pd

_TITLES = {
    "n_cases": "Cases",
    "n_variables": "Variables",
    "method": "Search",
    "n_missing": "Missing",
    "n_edges": "Edges",
    "n_runs": "Runs",
    "n_failed": "Failed",
    "n_data_sets": "Data sets",
    "source_max_parents": "Most parents in the truth",
    "learner_max_parents": "Most parents learned",
    "source_hidden": "Share of variables hidden",
    "source_noise": "Measurement error",
    "source_degree": "Average degree",
    "source_missing": "Share of values missing",
    "source_missing_kind": "Missingness mechanism",
    "source_intervened": "Share of cases intervened on",
    "learner_incomplete": "Treatment of missing values",
    "interventional": "Interventional equivalence class",
    "table_rows": "Rows in the table",
    "truth_learner": "Learner of the truth",
    "learner_tune": "Tuned by",
    "learner_tuned": "Choice",
    "learner_by": "Sorted by",
    "sortability_variance": "Sortability by variance",
    "sortability_r2": "Sortability by R²",
    "sortability_columns": "Sortability by column order",
    "sortability_sd": "Spread of sortability by chance",
    "true_max_parents": "Most parents of a true variable",
    "tp": "Right",
    "flip": "Flipped",
    "fp": "False",
    "fn": "Missed",
    "tn": "Rightly absent",
    "shd": "Structural Hamming distance",
    "chance_precision": "Precision by chance",
    "chance_sensitivity": "Sensitivity by chance",
    "confounded_share": "False edges that are confounded",
    "near_miss_share": "False edges that are near misses",
    "compelled_direction_ratio": "Direction ratio where decidable",
    "cpdag_shd": "SHD between CPDAGs",
    "sid": "Structural intervention distance",
    "sid_best": "SID at best",
    "sid_worst": "SID at worst",
    "class_shd": "Class SHD",
    "adjacency_tp": "Right edges",
    "adjacency_fp": "False edges",
    "adjacency_fn": "Missed edges",
    "arrowhead_tp": "Right arrowheads",
    "arrowhead_fp": "False arrowheads",
    "arrowhead_fn": "Missed arrowheads",
    "parent_aid": "Parent adjustment distance",
    "ancestor_aid": "Ancestor adjustment distance",
    "test_log_likelihood": "Held-out log-likelihood",
    "test_accuracy": "Held-out accuracy",
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "chance_auprc": "AUPRC by chance",
    "directed_auroc": "Directed AUROC",
    "directed_auprc": "Directed AUPRC",
}
_OWN_WORDS = (  # the columns whose names are their titles
    "rank column use states best_for call difference unoriented false_positive_rate "
    "direction_ratio seconds mean_rank source learner score status message replicate"
)
_DISTANCES = ["shd", "cpdag_shd", "class_shd", "sid", "parent_aid", "ancestor_aid"]
_DISTANCES += ["sid_best", "sid_worst"]
_OF_A_PART = re.compile("((un)?directed|path|adjacency|arrowhead)_(precision|sensitivity|f1)")


def title(column: Any) -> str:
    """The words for a column of `runs` or of a summary. Other names stay as they are."""
    name = str(column)
    if name in _TITLES:
        return _TITLES[name]
    if name.startswith(("source_", "learner_")):
        name = name.split("_", 1)[1]
    elif name not in _OWN_WORDS.split() and not _OF_A_PART.fullmatch(name):
        return name
    return name.replace("_", " ").capitalize().replace(" f1", " F1")


def word(level: Any) -> str:
    """One value of a column, as text."""
    if pd.isna(level):
        return "none"
    return f"{level:g}" if isinstance(level, float) else str(level)


def estimate(row: Any, metric: str) -> str:
    """A summary's metric and, where it has one, its interval: `0.461 (0.456 to 0.465)`."""
    value, low, high = row[metric], row.get(f"{metric}_low"), row.get(f"{metric}_high")
    if pd.isna(value):
        return "undefined"
    digits = decimals(row, metric)
    interval = "" if pd.isna(low) else f" ({low:.{digits}f} to {high:.{digits}f})"
    return f"{value:.{digits}f}{interval}"


def decimals(row: Any, metric: str) -> int:
    """How many decimals show a summary's metric, and tell the ends of its interval apart."""
    value, low, high = row[metric], row.get(f"{metric}_low"), row.get(f"{metric}_high")
    digits = 1 if metric in _DISTANCES and value >= 1 else 4 if 0 < abs(value) < 0.01 else 3
    if metric == "seconds" and value > 0:  # three figures, since times span many powers of ten
        digits = max(0, 2 - math.floor(math.log10(value)))
    while low is not None and 1e-9 < high - low < 10.0**-digits and digits < 5:
        digits += 1
    return digits


def first_sentence(text: str, names: Iterable[str]) -> str:
    """With its full stop and the space after that. A full stop within one of `names` ends none."""
    masked = text
    for name in sorted(names, key=len, reverse=True):
        masked = masked.replace(name, "_" * len(name))
    end = masked.find(". ")
    return text if end < 0 else text[: end + 2]


# A document whose fonts have such characters defines this first, as `{#2}`.
STAND_IN = r"\providecommand{\bnlabchar}[2]{[U+#1]}"
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_SYMBOLS = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK.split(), strict=True))
_SYMBOLS |= {"≤": "leq", "≥": "geq", "≈": "approx", "≠": "neq", "∞": "infty", "ℓ": "ell"}  # noqa: RUF001
_SPELT = {
    **{one: "\\" + one for one in "&%#_{}"},
    **{one: f"{{{one}}}" for one in "[]*"},  # which the end of the row above would swallow
    **{one: f"$\\{name}$" for one, name in _SYMBOLS.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "$": r"{\char36}",  # the usual command can bring in a bitmap font, which publishers refuse
    **{one: "{}" + one for one in "`'"},  # which would join with the character before
    '"': r"\texttt{\char34}",
    "−": "$-$",
}
# LaTeX reads Latin letters as they are, but its default fonts lack these.
_LACKING = "«»ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ\N{SOFT HYPHEN}"
_LATIN = {*map(chr, range(0xA1, 0x180))} - {*_LACKING}
_PLAIN = {*string.ascii_letters, *string.digits, *" !()+,-./:;=?@", *_LATIN, *"–—‘’“”…€→"}  # noqa: RUF001


def escape(text: str) -> str:
    """`text` on one line. A character that LaTeX may lack needs `STAND_IN`, and shows its code."""
    line = " ".join(unicodedata.normalize("NFC", text).split())
    spelt = "".join(map(_character, line))
    for one in "-,":  # two of these would be joined into a dash or a quotation mark
        spelt = spelt.replace(one * 2, f"{one}{{}}{one}{{}}")
    return spelt


def _character(one: str) -> str:
    if one in _PLAIN:
        return one
    shown = one if one.isprintable() else ""
    return _SPELT.get(one) or rf"\bnlabchar{{{ord(one):04X}}}{{{shown}}}"


_MOST_ROWS = 20
_VERDICTS = {"Holds": "good", "Fails": "bad", "Depends on pooling": "mixed"}


def paragraph(text: str) -> str:
    """Text as a paragraph."""
    return f"<p>{html.escape(text)}</p>"


def to_html(frame: pd.DataFrame, columns: list[Any], caption: str) -> str:
    """The `columns` of `frame`. All text is escaped."""
    head = "".join(f"<th>{html.escape(title(column))}</th>" for column in columns)
    body = "".join(
        f"<tr>{''.join(_cell(row, column) for column in columns)}</tr>"
        for row in frame.to_dict("records")
    )
    return (
        f'<figure class="table"><figcaption>{html.escape(caption)}</figcaption><div class="scroll">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div></figure>"
    )


def first_rows(frame: pd.DataFrame, caption: str, columns: list[str] | None = None) -> str:
    """As many rows as a notebook's cell should show. The caption says if there are more."""
    cut = f": the first {_MOST_ROWS} of {len(frame):,}" if len(frame) > _MOST_ROWS else ""
    return to_html(frame.head(_MOST_ROWS), columns or list(frame), f"{caption}{cut}.")


def _cell(row: dict[Any, Any], column: Any) -> str:
    value = row[column]
    if f"{column}_low" in row:
        point, _, interval = estimate(row, column).partition(" ")
        return f'<td class="number">{point}<br><small>{interval.strip("()")}</small></td>'
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return f'<td class="number">{_number(value)}</td>'
    first, *rest = (html.escape(line) for line in ("" if value is None else str(value)).split("\n"))
    if first in _VERDICTS:
        first = f'<strong class="{_VERDICTS[first]}">{first}</strong>'
    if column == "rank":
        first = first.replace(" ", "&nbsp;")
    first = first.replace("(", "<wbr>(")
    return f"<td>{first}{''.join(f'<br><small>{line}</small>' for line in rest)}</td>"


def _number(value: Any) -> str:
    if isinstance(value, numbers.Integral):
        return f"{value:,}"
    if math.isnan(value):
        return "&ndash;"
    if abs(value) >= 1000 or value == 0:
        return f"{value:,.0f}"
    if 0.01 <= abs(value) < 10:
        return f"{value:.3f}"
    return f"{value:.4g}" if abs(value) > 1 else f"{value:.2g}"
