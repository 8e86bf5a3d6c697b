"""dagitty's language. pgmpy's reader of it takes an undirected edge for an arc."""

import itertools
from typing import Any

import pyparsing as pp

from bnlab.graph import Marked

_MARKS = {"->": "-->", "<-": "<--", "--": "---", "<->": "<->"}
_MARKS |= {mark: mark.replace("@", "o") for mark in ("@->", "<-@", "@-@", "--@", "@--")}


def parse(text: str) -> tuple[dict[str, set[str]], list[Marked]]:
    """Each node with its flags, such as `latent`; and the edges."""
    flags: dict[str, set[str]] = {}
    edges: list[Marked] = []

    def record(found: Any) -> list[str]:
        """A statement is a chain, each of whose ends is a node or all the nodes in some braces."""
        *chain, attributes = found.as_list()
        ends, marks = chain[::2], chain[1::2]
        if chain == [["graph"]]:  # the attributes of the whole
            return []
        for node in (nodes := [node for end in ends for node in end]):
            flags.setdefault(node, set()).update([] if marks else attributes)
        for first, mark, second in zip(ends, marks, ends[1:], strict=False):
            edges.extend(itertools.product(first, [_MARKS[mark]], second))
        return nodes

    quoted = pp.QuotedString('"', esc_quote='\\"', convert_whitespace_escapes=False)
    name = quoted | pp.Regex(r"-?[\w.]+")
    attribute = name + pp.Opt("=" + name).suppress()
    attributes = pp.Group(pp.Opt(pp.Suppress("[") + attribute[...] + pp.Suppress("]")))
    block = pp.Forward()
    end = pp.Group(name | block)
    statement = (end + (pp.one_of(list(_MARKS)) + end)[...] + attributes).set_parse_action(record)
    block <<= (
        pp.Suppress("{") + (pp.Suppress(name + "=" + name) | statement)[...] - pp.Suppress("}")
    )
    try:
        (name[1, 2] + block).ignore(pp.one_of("; ,")).parse_string(text, parse_all=True)
    except pp.ParseBaseException as error:
        raise ValueError(f"line {error.lineno} is not valid dagitty, or it is cut short") from None
    except RecursionError:
        raise ValueError("its braces are nested too deeply") from None
    return flags, edges
