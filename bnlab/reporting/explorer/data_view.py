"""The view of one data set: simulate, learn and compare, with the Python that does the same."""

import ast
import inspect
from typing import Any

import ipywidgets as widgets

from bnlab.comparison.compare import compare
from bnlab.core.escaping import as_keywords
from bnlab.generation.network_files import standard_networks
from bnlab.generation.sources import SOURCES, simulate
from bnlab.learning.methods import METHODS, learn
from bnlab.learning.scores.by_name import SCORES
from bnlab.reporting.explorer.panel import Panel, View, code


class DataView(View):
    """`controls` has the widgets by name."""

    def __init__(self) -> None:
        sources = [*(kind for kind in SOURCES if kind != "network"), *standard_networks()]
        self.controls = {
            "source": widgets.Dropdown(description="Source", options=[*sources, "network"]),
            "n_variables": widgets.IntSlider(8, min=2, max=50, description="Variables"),
            "n_cases": widgets.IntText(80, step=20, description="Cases"),
            "method": widgets.Dropdown(description="Learner", options=list(METHODS)),
            "score": widgets.Dropdown(description="Score", options=list(SCORES), value="bayes"),
            "seed": widgets.IntText(1, description="Seed"),
            "of_source": widgets.Text(description="Source options", placeholder="noise=0.1"),
            "of_learner": widgets.Text(description="Learner options", placeholder="max_parents=2"),
        }
        panel = Panel(self.controls, self._draw)
        super().__init__([panel])
        panel.redraw()

    def _draw(self, source: str, n_cases: int, method: str, seed: int, **rest: Any) -> str:
        kind = source if source in SOURCES else "network"
        drawing: dict[str, Any] = {} if source in SOURCES else {"name": source}
        drawing |= self._if_taken("n_variables", SOURCES[kind].function)
        learning = self._if_taken("score", METHODS[method].function)
        drawing = _with_typed(drawing | {"seed": seed}, rest["of_source"])
        learning = _with_typed(learning | {"seed": seed}, rest["of_learner"])

        data, truth = simulate(kind, n_cases, **drawing)
        estimate = learn(data, method, **learning)
        hidden = [node for node in truth.nodes if node not in data]
        scoring = {"hidden": hidden} if hidden else {}
        return compare(truth, estimate, hidden=hidden)._repr_html_() + code(
            [
                f"data, truth = bnlab.simulate({kind!r}, {n_cases}{as_keywords(drawing)})",
                f"estimate = bnlab.learn(data, {method!r}{as_keywords(learning)})",
                f"bnlab.compare(truth, estimate{as_keywords(scoring)})",
            ]
        )

    def _if_taken(self, option: str, function: Any) -> dict[str, Any]:
        """A control's value as an option. Where that is no option, the control is greyed out."""
        control = self.controls[option]
        control.disabled = option not in inspect.signature(function).parameters
        return {} if control.disabled else {option: control.value}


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
    for name in typed.keys() & {*options, "kind", "n_cases", "data", "method"}:
        raise ValueError(f"{name} is already set by a control")
    return options | typed
