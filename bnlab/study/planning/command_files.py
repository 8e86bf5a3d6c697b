"""The files through which a command gets its data and gives its answers.

Programs rewrite what they find odd: R turns the name `a b` into `a.b`, and pandas the state `None`
into a gap. So a command sees only plain names and numbers, and its answers are translated back.
"""

import re
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bnlab.core.frames import is_discrete, to_columns
from bnlab.core.names import require_same_names
from bnlab.core.targets import read_targets
from bnlab.graph import Graph
from bnlab.reading.graph_files import read_graph

FILES = ("data", "columns", "targets", "graph", "scores", "seconds")
_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9_.]*")
# R's reserved words, and what pandas takes for a gap.
_MISREAD = {
    *("if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE"),
    *("NULL", "Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_"),
    *("None", "nan", "null"),
}


class Exchange:
    """The files of one run, in a folder of its own. `paths` has them by placeholder."""

    def __init__(self, folder: Path, names: Sequence[Hashable]) -> None:
        self.paths = {name: folder / f"{name}.csv" for name in FILES}
        self._folder = folder
        self._original = dict(zip(plain_names(names), names, strict=True))

    def write_data(self, data: pd.DataFrame) -> None:
        """Write the table, and what its columns are."""
        is_measured = not is_discrete(data)
        table = data.set_axis(list(self._original), axis=1).reset_index(drop=True)
        columns = []
        for name, original in self._original.items():
            table[name], n_states = _as_numbers(table[name], is_measured)
            columns.append({"name": name, "original": str(original), "n_states": n_states})
        _write(table, self.paths["data"])
        _write(pd.DataFrame(columns), self.paths["columns"])

    def write_targets(self, entries: list[Any]) -> None:
        """Write a table of the data's shape, with a 1 for each value that was set."""
        targets = read_targets(entries, list(self._original.values()))
        is_set = targets.interventions[targets.of_case] if targets else False
        table = pd.DataFrame(is_set, range(len(entries)), list(self._original))
        _write(table.astype(int), self.paths["targets"])

    def written(self, name: str) -> Path | None:
        """The file that the command wrote for a placeholder. It may have added a suffix."""
        return min(self._folder.glob(f"{self.paths[name].name}*"), default=None)

    def read_graph(self, path: Path) -> Graph:
        """The graph, on the data's own names. `{graph}.transposed` runs from column to row."""
        graph = read_graph(path, ".transposed" in path.suffixes).among(self._original)
        require_same_names(list(self._original), graph.nodes, ("{data}", "{graph}"))
        own = self._original
        return Graph(
            own.values(),
            [(own[str(a)], own[str(b)]) for a, b in graph.arcs],
            [(own[str(a)], own[str(b)]) for a, b in graph.undirected],
            marked=[(own[str(a)], mark, own[str(b)]) for a, mark, b in graph.marked],
        )

    def read_scores(self, path: Path) -> pd.DataFrame:
        """A square of numbers under the names. Rows with no labels are in the header's order."""
        try:
            scores = pd.read_csv(path)
            if scores.shape[1] == len(self._original) + 1:
                scores = scores.set_index(scores.columns[0])
            if pd.api.types.is_integer_dtype(scores.index):
                scores = scores.set_axis(scores.columns)
            for labels in (scores.columns, scores.index):
                require_same_names(list(self._original), list(labels), ("{data}", "{scores}"))
            return scores.astype(float).rename(index=self._original, columns=self._original)
        except ValueError as error:
            raise ValueError(
                f"{{scores}} must be a square of numbers under the columns' names: {error}"
            ) from None


def read_seconds(path: Path) -> float:
    """The one number in a file."""
    text = path.read_text(encoding="utf-8", errors="replace").strip()
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{{seconds}} must hold one number, not {text[:50]!r}") from None


def plain_names(names: Sequence[Hashable]) -> list[str]:
    """A different plain word for each name. One that is plain already stays as it is."""
    kept = {name for name in names if isinstance(name, str) and _PLAIN.fullmatch(name)} - _MISREAD
    taken, words = kept | _MISREAD, []
    for name in names:
        word = str(name)
        if name not in kept:
            word = re.sub(r"[^A-Za-z0-9_.]", "_", word)
            word = word if _PLAIN.fullmatch(word) else f"X{word}"
            while word in taken:
                word += "_"
            taken.add(word)
        words.append(word)
    return words


def _as_numbers(column: pd.Series, is_measured: bool) -> tuple[pd.Series, int]:
    """Whole numbers for states and floats for a measurement; and the number of states, or 0."""
    seen = column.dropna()
    if seen.empty:
        return column, 0
    ((values, n_states),) = to_columns(seen.to_frame())
    if not n_states and not is_measured:  # these states are whole numbers already
        n_states = seen.nunique()
    numbers = pd.Series(values, seen.index).astype("Int64" if n_states else float)
    return numbers.reindex(column.index), n_states


def _write(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, index=False, lineterminator="\n")
