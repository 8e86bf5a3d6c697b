"""What a BIF, NET, XMLBIF or XDSL file declares, before it is checked as a network.

pgmpy's readers will not do: they take a BIF `default` row for a whole table, pair NET tables with
nodes by counting, leave out XDSL's deterministic nodes, and name no variable when they fail.
"""

import codecs
import math
import re
import urllib.parse
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from bnlab.core import limits
from bnlab.core.arrays import Floats
from bnlab.core.names import require_unique, unknown

_STRING = r'"((?:[^"\\\n]|\\.)*+)"'
_COMMENT = r"//.*|/\*(?s:.*?)\*/"
_BODY = r"\{((?:[^{}]++|\{[^{}]*+\})*+)\}"  # BIF's list of states has braces of its own
_INTERVAL = r"[\[(][-+.\w]+, ?[-+.\w]+[\])]"  # R's `cut` names states so, and they go unquoted
_BIF_ROW = r"(?:\b(table|default)|\(([^;]*?)\))\s*((?:[-+]?\.?\d[^\s,;(]*[\s,]*)+)"


class Table(NamedTuple):
    """A child's probabilities. Its own state changes fastest, and then its last parent's."""

    child: Hashable
    parents: Sequence[Hashable]
    values: Floats


class Parts(NamedTuple):
    """Each variable with its states, in the file's order, and the tables."""

    variables: Sequence[tuple[Hashable, Sequence[Hashable]]]
    tables: Sequence[Table]
    allows_weights: bool = False  # a row need not sum to 1


def read_bif(content: bytes) -> Parts:
    """The Bayesian Interchange Format."""
    blocks = _blocks(content, "network|variable|probability", _COMMENT)
    variables = [
        (_unquoted(head).strip(), _bif_items(_field("type", r"\s[^{;]*\{([^}]*)", head, body)))
        for keyword, head, body in blocks
        if keyword == "variable"
    ]
    require_unique([name for name, _ in variables], "variable")
    states, tables, size = dict(variables), [], 0
    spelt = {name.lower(): name for name in states} | {name: name for name in states}
    for head, body in (block[1:] for block in blocks if block[0] == "probability"):
        sides = head.removeprefix("(").removesuffix(")").split("|")
        names = [name for side in sides for name in _bif_items(side, states)]
        family = [spelt.get(name, spelt.get(name.lower(), name)) for name in names] or [head]
        for name in family:
            if name not in states:
                raise ValueError(f"probability {head} names {name!r}, which is not declared")
        size += math.prod(len(states[name]) for name in family)  # a default row can fill any size
        limits.require_within(size, limits.PROBABILITIES, "probabilities")
        tables.append(_bif_table(family[0], family[1:], states, body))
    return Parts(variables, tables)


def _bif_items(text: str, known: Collection[str] = ()) -> list[str]:
    """Commas separate names, or else spaces do, unless the whole is a name that is known."""
    if (whole := _unquoted(text).strip()) in known:
        return [whole]
    text = re.sub(_INTERVAL, lambda found: _quoted(found[0]), text)
    items = text.split("," if "," in text else None)
    return [name for item in items if (name := _unquoted(item).strip())]


def _bif_table(child: str, parents: list[str], states: Mapping[str, list[str]], body: str) -> Table:
    """A row overrides a `default` or a `table`, in which the child's state changes slowest."""
    shape = [len(states[name]) for name in (child, *parents)]
    entries: dict[tuple[int, ...], Floats] = {}
    for keyword, row, numbers in re.findall(_BIF_ROW, re.sub(r"\bproperty\s[^;)]*;", "", body)):
        given = _bif_items(row, states[parents[0]] if parents else ())
        values, place = _numbers(child, numbers), keyword or ", ".join(given)
        if not keyword and len(given) != len(parents):
            raise ValueError(f"the row {place!r} of {child!r} needs a state for each of {parents}")
        for parent, state in zip(parents, given, strict=False):
            if state not in states[parent]:
                error = unknown(f"state of {parent!r},", state, states[parent])
                raise ValueError(f"the table of {child!r} has an {error}")
        index = tuple(states[p].index(state) for p, state in zip(parents, given, strict=False))
        if index in entries:
            raise ValueError(f"duplicate row in the table of {child!r}: {place!r}")
        is_whole = keyword == "table" or (keyword and len(values) == math.prod(shape))
        if len(values) != (needed := math.prod(shape) if is_whole else shape[0]):
            raise ValueError(
                f"the table of {child!r} has {len(values)} numbers after {place!r}, not {needed}"
            )
        entries[index] = values.reshape(shape) if is_whole else values
    table = np.full(shape, np.nan).transpose([*range(1, len(shape)), 0])
    for index in sorted(entries, key=len):
        table[index] = np.moveaxis(entries[index], 0, -1)
    return Table(child, parents, table)


def read_net(content: bytes) -> Parts:
    """Hugin's NET language."""
    keywords = r"(?:continuous\s+)?node|potential|decision|utility|function|instance"
    variables, tables = [], []
    for keyword, head, body in _blocks(content, keywords, f"%.*|{_COMMENT}"):
        if keyword == "node":
            states = _field("states", r"\s*=\s*\(([^)]*)", head, body)
            variables.append((head, list(map(_unquoted, re.findall(r'"[^"]*"|[^\s,]+', states)))))
        elif keyword == "potential":
            child, *parents = re.findall(r"[^\s(|,)]+", head) or [head]
            values = _numbers(child, _field("data", r"\s*=([^;]*)", child, body))
            tables.append(Table(child, parents, values))
        else:
            raise _not_discrete(head, keyword)
    return Parts(variables, tables, allows_weights=True)


def read_xml(content: bytes) -> Parts:
    """XMLBIF or GeNIe's XDSL, in the encoding that it declares."""
    try:
        root = ElementTree.fromstring(content.removeprefix(codecs.BOM_UTF8).lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(f"cannot read it as XMLBIF or XDSL: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # without its namespace
    if root.tag == "smile":
        return _xdsl(root)
    if root.find("NETWORK") is None:
        raise ValueError(f"it is neither XMLBIF nor XDSL, but has the root {root.tag!r}")
    variables, tables = [], []
    for variable in root.iterfind("NETWORK/VARIABLE"):
        states = [state.text or "" for state in variable.iterfind("OUTCOME")]
        if not all(states):
            raise ValueError(f"a state of {variable.findtext('NAME')!r} has no name")
        variables.append((variable.findtext("NAME", ""), states))
    for definition in root.iterfind("NETWORK/DEFINITION"):
        child = definition.findtext("FOR", "")
        parents = [parent.text or "" for parent in definition.iterfind("GIVEN")]
        for table in definition.iterfind("TABLE"):
            tables.append(Table(child, parents, _numbers(child, table.text or "")))
    return Parts(variables, tables)


def _xdsl(root: ElementTree.Element) -> Parts:
    if root.find("dynamic") is not None:
        raise ValueError("it is a dynamic network: unroll it in GeNIe first")
    variables, tables = [], []
    for node in root.iterfind("nodes/*"):
        name, states = node.get("id", ""), [one.get("id", "") for one in node.iterfind("state")]
        if node.tag == "cpt":
            values = _numbers(name, node.findtext("probabilities", ""))
        elif node.tag == "deterministic":
            results = node.findtext("resultingstates", "").split()
            values = np.array([[result == state for state in states] for result in results], float)
        else:
            raise _not_discrete(name, node.tag)
        variables.append((name, states))
        tables.append(Table(name, node.findtext("parents", "").split(), values))
    # GeNIe has the last parent change fastest, and pyAgrum 3.3 the first. But pyAgrum also reads
    # them so, and writes a file of GeNIe's back unchanged, so its files can be in either order.
    is_agrum = any("aGrUM" in one.get("app", "") for one in root.iterfind("extensions/genie"))
    unsure = [table.child for table in tables if len(table.parents) > 1]
    if is_agrum and unsure:
        raise ValueError(
            f"pyAgrum wrote it, and may order the table of {unsure[0]!r} otherwise than GeNIe "
            "does: save the network as BIF, NET or XMLBIF"
        )
    return Parts(variables, tables)


def _blocks(content: bytes, keywords: str, comment: str) -> list[tuple[str, str, str]]:
    """Each `keyword head { body }`. Strings are percent-encoded, so that they hold no syntax."""
    text = re.sub(
        f"{_STRING}|{comment}",
        lambda found: " " if found[1] is None else _quoted(found[1]),
        re.sub(r"\r\n?", "\n", content.decode("utf-8-sig")),
    )
    if text.count("{") > text.count("}"):
        line = len(content.rstrip().splitlines())
        raise ValueError(
            f"it ends at line {line} inside a block, so it is cut short or lacks a '}}'"
        )
    blocks = re.findall(rf"\b({keywords})\b([^{{}};]*+){_BODY}", text)
    return [(keyword, head.strip(), body) for keyword, head, body in blocks]


def _quoted(text: str) -> str:
    return f'"{urllib.parse.quote(text, safe="")}"'


def _unquoted(text: str) -> str:
    return re.sub(r'"([^"]*)"?', lambda found: urllib.parse.unquote(found[1]), text)


def _field(field: str, pattern: str, name: str, body: str) -> str:
    """The group in the `pattern` that follows a field's name, in the block of `name`."""
    if not (found := re.search(rf"\b{field}{pattern}", body)):
        raise ValueError(f"the block of {_unquoted(name)!r} has no {field!r} that lists its values")
    return found[1]


def _numbers(child: str, text: str) -> Floats:
    try:
        return np.array(re.findall(r"[^\s,()]+", text), float)
    except ValueError as error:
        raise ValueError(f"the table of {child!r} must hold only numbers ({error})") from None


def _not_discrete(name: str, kind: str) -> ValueError:
    return ValueError(
        f"{name!r} is of the kind {kind!r}; only chance nodes with states and a table can be read"
    )
