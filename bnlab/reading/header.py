"""Finding the table in a grid: its header, any title above and any note below."""

import re

import numpy as np
import pandas as pd

from bnlab.core.names import require_unique
from bnlab.reading.grid import SAMPLE
from bnlab.reading.values import GAPS, NUMBER

_SUMMARY = r"(?i)(grand )?(totals?|sum|summe|gesamt|mean|average|median|sd|std|stdev):?"
_FOOTER = 10  # rows at most. More than that are cases, whatever they look like.
_SKIP = "leave it out with the option skip, or give the option header ({} keeps it)"


def find_table(
    grid: pd.DataFrame, bare: pd.DataFrame, header: int | None, text: list[str], notes: list[str]
) -> tuple[pd.DataFrame, list[int]]:
    """The cases under line `header`, missing wherever `bare` says so, and the columns' places."""
    widths, grid = grid.count(axis=1), grid.fillna("")
    is_filled = (grid != "").astype(bool).any(axis=1)
    apart = grid.index[is_filled & ~is_filled.shift(fill_value=True)]
    if (grid := grid[is_filled]).empty:
        raise ValueError("it is empty")
    if len(grid) > 2 and grid.iloc[2, 0].startswith('{"ImportId":'):
        notes.append("The two rows in which Qualtrics describes its columns were left out.")
        grid = grid.drop(grid.index[1:3])
    is_guessed = header is None
    header = _header_line(grid[:SAMPLE].astype(object), apart) if header is None else header
    if header and header not in grid.index:
        raise ValueError(f"header: line {header} is empty, skipped, or past the end")
    if header > grid.index[0]:
        notes.append(f"The header is line {header}. The text above it was left out.")
    names = list(grid.loc[header])[: widths[header]] if header else [""] * widths[grid.index[0]]
    body, n = grid.loc[header + 1 :], len(names)
    if n > 1 and names[0] not in text and (end := _footer_line(body, widths, apart)):
        notes.append(f"From {_quoted(body, end)} on is a total or a note: left out.")
        body = body.loc[: end - 1]
    widths = widths[body.index]
    if header and len(body) and n > 1 and all(widths == n + 1) and body[0].is_unique:
        names = ["", *names] if any(body[n]) else names  # R's header leaves out its row names
    needed = max((i + 1 for i, name in enumerate(names) if name), default=n)
    is_long = (body.iloc[:, len(names) :] != "").astype(bool).any(axis=1)
    if len(uneven := body.index[is_long | (widths < needed)]):
        line = uneven[0]
        remedy = "fill it, quote any cell that holds a separator, or give the option sep or skip"
        raise ValueError(f"line {line} has {widths[line]} cells, but the header has {n}: {remedy}")
    places = [i for i, name in enumerate(names) if name or any(body[i])]
    body, names = body[places], [names[i] or f"column {n}" for n, i in enumerate(places, 1)]
    if len(names) > 1 and (again := (body == names).astype(bool).all(axis=1)).any():
        notes.append(f"The header comes again on line {again.idxmax()}: left out.")
        body = body[~again]
    for place, name in reversed(list(enumerate(names))):
        if number := names[:place].count(name):
            names[place] = f"{name}.{number}"  # as by R and pandas
            notes.append(f"The name {name!r} comes again: column {place + 1} is {names[place]!r}.")
    require_unique(names, "column")
    body = body.set_axis(names, axis=1)
    is_gap = bare.isin(GAPS).loc[body.index, places].set_axis(names, axis=1)
    if gappy := [name for name in names if name not in text and is_gap[name].any()]:
        mark, where = body[gappy[0]][is_gap[gappy[0]]].iloc[0], ", ".join(map(repr, gappy))
        notes.append(f"Marks such as {mark!r} were read as missing in {where}.")
        body[gappy] = body[gappy].mask(is_gap[gappy])
    if is_guessed and _starts_with_counts(body):
        row, remedy = _quoted(grid, body.index[0]), _SKIP.format(header)
        raise ValueError(f"{row} seems to count each column's states: {remedy}")
    return body, places


def _header_line(rows: pd.DataFrame, apart: pd.Index) -> int:
    """The first row that names the columns, unless the rows around it cast doubt."""
    is_comment = rows[0].str.startswith("# ")
    rows = rows if is_comment.all() else rows[~is_comment]
    filled, is_number = rows != "", rows.map(lambda cell: bool(re.fullmatch(NUMBER, cell)))
    used = filled.loc[:, filled.mean() > 0.4]
    is_full = (used.iloc[:, 1:] if used.shape[1] > 1 else used).all(axis=1)  # but for row names
    recurs = rows.apply(lambda column: column.duplicated(keep="last"))
    # The share of a row's cells that are like data. A header may come a second time.
    likeness = (is_number | rows.isin(GAPS) | recurs)[filled].astype(float).mean(axis=1)
    line = int(is_full.idxmax())
    if (rows == rows.loc[line]).all(axis=1).sum() == 2 and not is_number.loc[line].any():
        return line
    if likeness[line] or not likeness.loc[line + 1 :].any():  # then the header may lack a name
        line = min([line, *rows.index[(used.mean(axis=1) > 0.5) & (likeness == 0)]])
    cells, counting = list(rows.loc[line]), list(map(str, rows))  # as pandas names columns
    is_counting = cells == ["", *counting[:-1]] or (len(cells) > 3 and cells == counting)
    if likeness[line] > 0.5 and not (is_counting and line == rows.index[0]):
        raise ValueError(f"{_quoted(rows, line)} looks like data: give the option header, or 0")
    if len(below := rows.loc[line + 1 :].index) < 2:
        return line
    second, rest = below[0], below[1:]
    is_odd = len(rest) > 2 and all(likeness[rest[:3]] > 0.5) and filled.loc[second].sum() > 1
    if is_odd and not likeness[second] and second in apart and is_full[second]:
        return int(second)
    is_numeric = is_number.loc[rest].sum() > filled.loc[rest].sum() / 2
    if not likeness[second] and (is_odd or any(is_numeric & filled.loc[second])):
        raise ValueError(f"{_quoted(rows, second)} looks like names or units: {_SKIP.format(line)}")
    return line


def _starts_with_counts(body: pd.DataFrame) -> bool:
    """Whether the first row gives each column's number of states, as in Benchpress's files."""
    if len(body) < 6 or (body.iloc[1:] == body.iloc[0]).any(axis=None):
        return False
    counts = pd.to_numeric(body.iloc[0].astype(object), errors="coerce")
    states = {name: set(column.dropna().unique()) - {"", "?"} for name, column in body[1:].items()}
    is_count = counts == [len(own) for own in states.values()]
    # A small sample lacks some of the states, but its codes from 0 stay below their counts.
    is_above = (
        (pd.to_numeric(list(own), errors="coerce") < counts[name]).all()
        for name, own in states.items()
    )
    return bool(is_count.mean() > 0.5 or (is_count.any() and all(is_above)))


def _footer_line(body: pd.DataFrame, widths: pd.Series, apart: pd.Index) -> int | None:
    """Where the last rows start to be totals or notes that cannot be cases."""
    start = unsure = None
    for line in body.index[:0:-1][:_FOOTER]:
        place, *others = np.flatnonzero(body.loc[line] != "")
        label = body.at[line, place]
        is_value = re.fullmatch(NUMBER, label) or label in GAPS or body[place].eq(label).sum() > 1
        if is_value or (others and not re.fullmatch(_SUMMARY, label)):
            break
        is_note = not others and (widths[line] == 1 or re.match(r"[#*] |\w+: ", label))
        is_apart = line in apart[apart > body.index[0]][:1]  # and no row above it is
        if is_note or is_apart or any(_ends_in_sum(body[i].loc[:line]) for i in others):
            start, unsure = line, None
        elif others:
            unsure = line
    if unsure:
        remedy = "leave it out with the option skip, or keep it with the first column in text"
        raise ValueError(f"{_quoted(body, unsure)} may be a summary: {remedy}")
    return start


def _ends_in_sum(column: pd.Series) -> bool:
    numbers = pd.to_numeric(column.str.replace(",", ".").astype(object), errors="coerce")
    return bool(numbers.iloc[-1] and np.isclose(numbers.iloc[:-1].sum(), numbers.iloc[-1]))


def _quoted(rows: pd.DataFrame, line: int) -> str:
    return f"line {line} ({', '.join(filter(None, rows.loc[line]))[:60]})"
