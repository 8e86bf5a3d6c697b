"""Controls over a picture that follows them.

The picture is an HTML widget, since an Output widget can hang a batch run and hides errors.
"""

import html
import warnings
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from bnlab.drawing.display import framed
from bnlab.drawing.words import paragraph

# These would redraw on every key or step.
_TYPED = widgets.Text, widgets.IntSlider, widgets.FloatSlider
_BUSY = (
    "<style>.bnlab-stale {opacity: 0.4}</style>"
    '<span role="status"><progress></progress> Working. The stop button ends it.</span>'
)


class Panel(widgets.VBox):
    """`draw` takes the controls' values by name, and returns markup. It may set the controls."""

    def __init__(self, controls: dict[str, Any], draw: Callable[..., str]) -> None:
        self.controls, self._draw, self._drawing = controls, draw, False
        self.picture = widgets.HTML(layout={"width": "100%", "margin": "0"})
        self.status = widgets.HTML(layout={"height": "2em", "margin": "0"})
        for control in controls.values():
            control.style.description_width = "9em"
            control.layout.width = control.layout.width or "23.5em"
            control.layout.max_width = "98%"
            if isinstance(control, _TYPED):
                control.continuous_update = False
            control.observe(self.redraw, "value")
        box = widgets.HBox(list(controls.values()), layout={"flex_flow": "row wrap"})
        super().__init__([box, self.status, self.picture])

    def redraw(self, _change: Any = None) -> None:
        """Draw anew. Whatever goes wrong takes the picture's place, so no stale figure stays."""
        if self._drawing:
            return
        self._drawing, self.status.value = True, _BUSY
        self.picture.add_class("bnlab-stale")
        try:
            with warnings.catch_warnings(
                record=True, action="always", category=UserWarning
            ) as said:
                markup = self._draw(**{name: one.value for name, one in self.controls.items()})
            alerts = [str(one.message) for one in said if issubclass(one.category, UserWarning)]
        except (Exception, KeyboardInterrupt) as error:
            markup = ""
            alerts = [_in_words(error)]
        messages = "".join(f'<div role="alert">{paragraph(alert)}</div>' for alert in alerts)
        self.picture.value = framed(messages + markup)
        self.picture.remove_class("bnlab-stale")
        self._drawing, self.status.value = False, ""


def _in_words(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Stopped. Change a control to draw again."
    return str(error) if isinstance(error, ValueError) else repr(error)


class View(widgets.VBox):
    """Panels, which also show as plain markup where there are no widgets."""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        still = "".join(panel.picture.value for panel in self.children)
        plain = {"text/html": still, "text/plain": f"<bnlab {type(self).__name__}>"}
        return super()._repr_mimebundle_(**options) | plain


def offer(control: Any, options: list[Any]) -> Any:
    """Give a dropdown other options, and return its value: the old one, if that is among them."""
    before = control.value
    if list(control.options) != options:
        control.options = options
        values = [option[1] if isinstance(option, tuple) else option for option in options]
        control.index = values.index(before) if before in values else 0 if values else None
    return control.value


def code(lines: list[str]) -> str:
    """The Python that reproduces a picture."""
    text = html.escape("\n".join(["import bnlab", "", *lines]), quote=False)
    return f"{paragraph('The same in Python:')}<pre>{text}</pre>"


def hidden_note(names: str) -> str:
    """What a picture leaves out, if some variables are hidden."""
    return paragraph(f"Hidden from the learner, and not drawn: {names}.") if names else ""
