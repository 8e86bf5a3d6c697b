"""Users' text as LaTeX that compiles with no package, in any font encoding."""

import string
import unicodedata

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
