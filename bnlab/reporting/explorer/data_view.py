"""The view of one data set: simulate, learn and compare, with the Python that does the same."""

import ast
import inspect
import warnings
from typing import Any, get_args

import ipywidgets as widgets
import pandas as pd

from bnlab.comparison.compare import compare
from bnlab.core.names import as_keywords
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
from bnlab.reporting.explorer.panel import Panel, View, code, offer
from bnlab.simulation import SOURCES, bind_source, check_cases, draw

_VIOLATIONS = ("heteroscedastic", "unfaithful", "selection")
_OF_SOME_SOURCES = (
    "lags",
    "autocorrelation",
    "degree",
    "mechanism",
    "discrete",
    "columns",
    "continuous",
    "errors",
    *_VIOLATIONS,
)
_DEFAULT = "default"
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
        self.controls = {
            "source": widgets.Dropdown(description="Source", options=[*sources, "network"]),
            "n_variables": widgets.IntSlider(8, min=2, max=50, description="Variables"),
            "lags": widgets.IntSlider(1, min=1, max=5, description="True lags"),
            "autocorrelation": widgets.FloatText(0.5, step=0.1, description="Autocorrelation"),
            "degree": widgets.FloatText(2, step=1, description="Average degree"),
            "mechanism": widgets.Dropdown(description="Mechanism", options=get_args(Form)),
            "errors": widgets.Dropdown(description="Errors", options=get_args(Errors)),
            **{
                name: widgets.FloatSlider(0, max=1, step=0.25, description=name.capitalize())
                for name in _VIOLATIONS
            },
            "discrete": widgets.FloatSlider(0, max=1, step=0.1, description="Discrete share"),
            "columns": widgets.Dropdown(description="Columns", options=get_args(Columns)),
            "continuous": widgets.Checkbox(description="Continuous variables"),
            "n_cases": widgets.IntText(80, step=20, description="Cases"),
            "missing": widgets.FloatSlider(0, max=0.5, step=0.05, description="Missing values"),
            "missing_kind": widgets.Dropdown(description="Missingness", options=get_args(Kind)),
            "intervened": widgets.FloatSlider(0, max=1, step=0.05, description="Intervened"),
            "method": widgets.Dropdown(description="Learner", options=list(METHODS), value="boss"),
            "learner_lags": widgets.IntSlider(1, max=5, description="Learner's lags"),
            "score": widgets.Dropdown(description="Score", options=[_DEFAULT]),
            "incomplete": widgets.Dropdown(
                description="Treat missing by", options=[_DEFAULT, *get_args(Incomplete)]
            ),
            "seed": widgets.IntText(1, description="Seed"),
            "of_source": widgets.Text(description="Source options", placeholder="noise=0.1"),
            "of_learner": widgets.Text(description="Learner options", placeholder="max_parents=2"),
        }
        self._kind = ""
        panel = Panel(self.controls, self._draw)
        super().__init__([panel])
        panel.redraw()

    def _draw(self, source: str, n_cases: int, method: str, seed: int, **rest: Any) -> str:
        kind, name = _TABLES.get(source, (source if source in SOURCES else "network", source))
        drawing: dict[str, Any] = {} if source in SOURCES else {"name": name}
        # A control cannot show a default of None, so such an option has to be typed.
        parameters = inspect.signature(SOURCES[kind].function).parameters
        taken = [name for name, one in parameters.items() if one.default is not None]
        drawing |= self._if_needed("n_variables", "n_variables" in taken)
        if kind != self._kind and "autocorrelation" in taken:  # each source has its own default
            self.controls["autocorrelation"].value = parameters["autocorrelation"].default
        self._kind = kind
        for option in _OF_SOME_SOURCES:
            drawing |= self._if_needed(option, option in taken)
            self.controls[option].layout.display = None if option in drawing else "none"
        for option in ("errors", "autocorrelation", *_VIOLATIONS):
            if option in drawing and drawing[option] == parameters[option].default:
                del drawing[option]
        # A slider's steps add up to such as 0.15000000000000002.
        drawing |= {name: round(rest[name], 6) for name in ("missing", "intervened") if rest[name]}
        drawing |= self._if_needed("missing_kind", rest["missing"] > 0)
        drawing = _with_typed(drawing | {"seed": seed}, rest["of_source"])
        options = {name: value for name, value in drawing.items() if name != "seed"}
        plugin, recording = bind_source(kind, options)
        data, truth, plain = draw(plugin, check_cases(plugin, n_cases), seed, recording)

        learning = self._score(plain, method) | self._if_needed("incomplete", recording.missing > 0)
        self.controls["learner_lags"].layout.display = None if "lags" in taken else "none"
        learning |= {"lags": rest["learner_lags"]} if "lags" in taken else {}
        learning = _with_typed(learning | {"seed": seed}, rest["of_learner"])
        estimate = learn(data, method, **learning)
        hidden = [node for node in present_names(truth.nodes) if node not in data]
        scoring = {"hidden": hidden} if hidden else {}
        targets, shown = learning.get("targets"), as_keywords(scoring)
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
        return "".join(map(paragraph, estimate.notes)) + comparison._repr_html_() + code(lines)

    def _score(self, data: pd.DataFrame, method: str) -> dict[str, Any]:
        """Offer the scores that fit. One that no longer does gives way to the default."""
        control = self.controls["score"]
        control.disabled = "score" not in inspect.signature(METHODS[method].function).parameters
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
    if twice := typed.keys() & {*options, "kind", "n_cases", "data", "method", "score"}:
        raise ValueError(f"{min(twice)} is already set by a control")
    return options | typed
