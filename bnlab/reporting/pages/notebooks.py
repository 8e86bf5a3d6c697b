"""A notebook's parameters: which it has, and checking those that a user gives."""

import ast
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
from ruamel.yaml.error import YAMLError

from bnlab.core.names import unknown
from bnlab.study.document import load_yaml


def read_notebook(path: Path) -> nbformat.NotebookNode:
    """Read a notebook, or say that the file is none."""
    try:
        return nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise ValueError(f"{path} is not a Jupyter notebook") from None


def defaults(path: Path) -> dict[str, Any]:
    """The names assigned in the cell tagged `parameters`, with their values where literal."""
    found: dict[str, Any] = {}
    for cell in read_notebook(path).cells:
        if "parameters" not in cell.metadata.get("tags", []):
            continue
        try:
            statements = ast.parse(cell.source).body
        except SyntaxError as error:
            raise ValueError(f"the parameters cell of {path.name} is not Python: {error}") from None
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    found[name] = value.value if isinstance(value, ast.Constant) else None
    return found


def parse_parameters(path: Path, given: Mapping[str, str]) -> dict[str, Any]:
    """Typed values for text from the command line. papermill takes `false` for a true string."""
    known, parsed = defaults(path), {}
    for name, text in given.items():
        if name not in known:
            raise unknown(f"{path.stem} notebook parameter", name, known)
        default = known[name]
        value = None if text == "None" else text if isinstance(default, str) else _typed(name, text)
        for kind, words in ((bool, "true or false"), (int | float, "a number")):
            if isinstance(default, kind) and not isinstance(value, kind):
                raise ValueError(f"{name}: should be {words}, not {reprlib.repr(text)}")
        parsed[name] = value
    return parsed


def _typed(name: str, text: str) -> Any:
    try:
        value = load_yaml(text, name)
    except YAMLError:
        return text
    is_container = isinstance(value, list | dict) and text[0] in "[{"
    return value if is_container or isinstance(value, int | float) or text == "null" else text
