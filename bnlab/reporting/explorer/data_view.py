"""The view of one data set: simulate, learn and compare, with the Python that does the same."""

import ast
import warnings
from typing import Any, get_args

import ipywidgets as widgets
import pandas as pd

from bnlab.comparison.compare import compare
from bnlab.core.names import as_keywords, listed
from bnlab.core.plugins import Builtin, signature_of
from bnlab.core.series import present_names
from bnlab.core.targets import INDEX
from bnlab.drawing.words import paragraph
from bnlab.generation.network_files import standard_networks
from bnlab.generation.real_tables import TABLES
from bnlab.generation.recording import Kind
from bnlab.generation.sem import Columns, Errors, Form
from bnlab.learning.methods import METHODS, bind_learner, choices_of, learn
from bnlab.learning.missing.treatments import Incomplete
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import SCORES, encode
from bnlab.reporting.explorer.panel import Panel, View, code, hidden_note, offer
from bnlab.simulation import SOURCES, bind_source, check_cases, draw

_DEFAULT = "default"
_SHARES = "hidden", "missing", "intervened"
_HINTS = {"max_parents": "max_parents=2", "alpha": "alpha=0.05"}
_TABLES = {  # each with its kind and name. A network is called sachs too.
    f"{name} ({word})": (kind, name)
    for kind, word in (("table", "real"), ("fitted", "fitted"))
    for name in TABLES
    if not name.startswith("syntren_")
}


class DataView(View):
    """`controls` has the widgets by name."""

    def __init__(self) -> None:
        simulators = [kind for kind in SOURCES if kind not in ("network", "table", "fitted")]
        sources = [*simulators, *standard_networks(), *_TABLES]
        self._of_some_sources = {
            "lags": widgets.IntSlider(min=1, max=5, description="True lags"),
            "autocorrelation": widgets.FloatText(step=0.1, description="Autocorrelation"),
            "degree": widgets.FloatText(step=1, description="Average degree"),
            "mechanism": _choice("Mechanism", *get_args(Form)),
            "errors": _choice("Errors", *get_args(Errors)),
            "heteroscedastic": _share("Heteroscedastic", 0.25),
            "unfaithful": _share("Unfaithful", 0.25),
            "selection": _share("Selection", 0.25),
            "discrete": _share("Discrete share", 0.1),
            "columns": _choice("Columns", *get_args(Columns)),
            "continuous": widgets.Checkbox(description="Continuous variables"),
        }
        self.controls = {
            "source": _choice("Source", *sources, "network"),
            "n_variables": widgets.IntSlider(8, min=2, max=50, description="Variables"),
            "n_cases": widgets.IntText(80, step=20, description="Cases"),
            **self._of_some_sources,
            "hidden": _share("Hidden variables", 0.1, most=0.5),
            "intervened": _share("Intervened", 0.05),
            "missing": _share("Missing values", 0.05, most=0.5),
            "missing_kind": _choice("Missingness", *get_args(Kind)),
            "of_source": widgets.Text(description="Source options", placeholder="noise=0.1"),
            "seed": widgets.IntText(1, description="Seed"),
            "method": widgets.Dropdown(description="Learner", options=list(METHODS), value="boss"),
            "learner_lags": widgets.IntSlider(1, max=5, description="Learner's lags"),
            "score": _choice("Score", _DEFAULT),
            "incomplete": _choice("Treat missing by", _DEFAULT, *get_args(Incomplete)),
            "of_learner": widgets.Text(description="Learner options"),
        }
        self._kind = ""
        panel = Panel(self.controls, self._draw)
        super().__init__([panel])
        panel.redraw()

    def _draw(self, source: str, n_cases: int, method: str, seed: int, **rest: Any) -> str:
        kind, name = _TABLES.get(source, (source if source in SOURCES else "network", source))
        drawing: dict[str, Any] = {} if source in SOURCES else {"name": name}
        drawing |= self._source_options(kind)
        # A slider's steps add up to such as 0.15000000000000002.
        drawing |= {name: round(rest[name], 6) for name in _SHARES if rest[name]}
        drawing |= self._if_needed("missing_kind", rest["missing"] > 0)
        drawing = _with_typed(drawing | {"seed": seed}, rest["of_source"])
        options = {name: value for name, value in drawing.items() if name != "seed"}
        plugin, recording = bind_source(kind, options)
        data, truth, plain = draw(plugin, check_cases(plugin, n_cases), seed, recording)

        learning = self._score(plain, method) | self._if_needed("incomplete", recording.missing > 0)
        self.controls["learner_lags"].layout.display = None if kind == "var" else "none"
        learning |= {"lags": rest["learner_lags"]} if kind == "var" else {}
        hints = (_HINTS[name] for name in _defaults(METHODS[method]) if name in _HINTS)
        self.controls["of_learner"].placeholder = next(hints, "")
        learning = _with_typed(learning | {"seed": seed}, rest["of_learner"])
        estimate = learn(data, method, **learning)
        hidden = [node for node in present_names(truth.nodes) if node not in data]
        targets, shown = learning.get("targets"), f", hidden={hidden}" if hidden else ""
        if targets is not None:
            shown += as_keywords({"targets": targets})
        elif data.index.name == INDEX:
            targets, shown = data.index, f"{shown}, targets=data.index"
        comparison = compare(truth, estimate, hidden=hidden, targets=targets)
        lines = [
            f"data, truth = bnlab.simulate({kind!r}, {n_cases}{as_keywords(drawing)})",
            f"estimate = bnlab.learn(data, {method!r}{as_keywords(learning)})",
            f"bnlab.compare(truth, estimate{shown})",
        ]
        notes = hidden_note(listed(map(str, hidden), most=25)) + "".join(
            map(paragraph, estimate.notes)
        )
        return notes + comparison._repr_html_() + code(lines)

    def _source_options(self, kind: str) -> dict[str, Any]:
        """Show the controls that a source has a use for, and give those not at its defaults."""
        usual = _defaults(SOURCES[kind])
        options = self._if_needed("n_variables", "n_variables" in usual)
        for name, control in self._of_some_sources.items():
            # A control cannot show a default of None, so such an option has to be typed.
            is_shown = usual.get(name) is not None
            control.layout.display = None if is_shown else "none"
            if is_shown and kind != self._kind:
                control.value = usual[name]
            if is_shown and control.value != usual[name]:
                options[name] = control.value
        self._kind = kind
        return options

    def _score(self, data: pd.DataFrame, method: str) -> dict[str, Any]:
        """Offer the scores that fit. One that no longer does gives way to the default."""
        control = self.controls["score"]
        control.disabled = "score" not in _defaults(METHODS[method])
        if control.disabled:
            return {}
        cases = Cases(data)
        usual = choices_of(bind_learner(method, {}), cases.has_continuous)["score"]
        fitting = [(score, score) for score in SCORES if _fits(score, method, cases)]
        chosen = offer(
            control, [(f"default ({usual})" if usual else "default", _DEFAULT), *fitting]
        )
        return {} if chosen == _DEFAULT else {"score": chosen}

    def _if_needed(self, option: str, is_needed: bool) -> dict[str, Any]:
        """A control's value as an option. Where it would do nothing, the control is greyed out."""
        control = self.controls[option]
        control.disabled = not is_needed
        return {option: control.value} if is_needed and control.value != _DEFAULT else {}


def _choice(words: str, *options: str) -> Any:
    return widgets.Dropdown(description=words, options=options)


def _share(words: str, step: float, most: float = 1) -> Any:
    return widgets.FloatSlider(0, max=most, step=step, description=words)


def _defaults(builtin: Builtin) -> dict[str, Any]:
    return {name: one.default for name, one in signature_of(builtin).parameters.items()}


def _fits(score: str, method: str, cases: Cases) -> bool:
    try:
        bind_learner(method, {"score": score})
        with warnings.catch_warnings(action="ignore"):
            encode(cases, score)
    except ValueError:
        return False
    return True


def _with_typed(options: dict[str, Any], text: str) -> dict[str, Any]:
    """Add those written as in a call."""
    try:
        call: Any = ast.parse(f"f({text})", mode="eval").body
        typed = {one.arg: ast.literal_eval(one.value) for one in call.keywords}
        if call.args or None in typed:
            raise ValueError
    except (SyntaxError, ValueError, AttributeError):
        raise ValueError(
            f"Write options as in Python, such as noise=0.1, shape='scale_free', not {text!r}"
        ) from None
    if twice := typed.keys() & {*options, "kind", "n_cases", "data", "method"}:
        raise ValueError(f"{min(twice)} is already set by a control")
    return options | typed
