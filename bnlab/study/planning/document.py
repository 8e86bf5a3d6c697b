"""The study file as a document: reading its YAML, and writing it back for a report."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from bnlab.core.files import PathLike, find_study
from bnlab.core.limits import STUDY_BYTES, require_within
from bnlab.core.plugins import function_name, plain


def read_document(study: PathLike | Mapping[str, Any]) -> tuple[dict[str, Any], Path]:
    """The keys of a bundled study, file or dict, and the folder that its paths start from."""
    if isinstance(study, Mapping):
        return {"name": "study", **study}, Path.cwd().resolve()
    if not isinstance(study, str) and not hasattr(study, "__fspath__"):
        raise ValueError(f"a study is a name, a path or a dict, not {type(study).__name__}")
    path = find_study(study)
    require_within(path.stat().st_size, STUDY_BYTES, f"bytes in {path.name}")
    try:
        document = YAML(typ="safe", pure=True).load(path.read_bytes())
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise ValueError(f"{path.name}, line {line}, is not valid YAML: {error.problem}") from None
    except YAMLError as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"{path.name} is not UTF-8 text; save it as that ({cause})") from None
    if not isinstance(document, dict):
        raise ValueError(f"{path.name} must hold keys such as 'n_cases', 'sources' and 'learners'")
    return {"name": path.stem, **document}, path.parent


def to_yaml(document: Mapping[str, Any]) -> str:
    """The text of a checked document. A function appears by its name."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(_printable(document), text)
    return text.getvalue()


def _printable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_printable(item) for item in value]
    if callable(value):
        return f"{getattr(value, '__module__', None)}:{function_name(value)}"
    return plain(value, "study")
