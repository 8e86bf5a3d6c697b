"""A page for each group of a study: the `group` notebook's parameters, and the links to them."""

import html
from pathlib import Path
from typing import Any

from bnlab.study.plan import Plan


def group_parameters(plan: Plan, study: str) -> dict[Path, dict[str, Any]]:
    """For each group, its page's folder within the report's, and the notebook's parameters."""
    pages = {}
    for number, group in enumerate(plan.groups, 1):
        source = group.source
        is_random = source.builtin and source.name == "random"
        is_plain = is_random and source.canonical().keys() <= {"n_variables", "max_parents"}
        if not is_plain or not group.recording.is_plain():
            raise ValueError(
                f"--group-pages covers random sources that set only n_variables and max_parents, "
                f"which {group.columns['source']} is not"
            )
        pages[_folder(number)] = {
            "n_variables": source.settings["n_variables"],
            "n_cases": group.n_cases,
            "max_parents": source.settings["max_parents"],
            "replicates": plan.replicates,
            "seed": plan.seed,
            "study": study,
            "workers": 1,
        }
    return pages


def links_html(manifest: dict[str, Any]) -> str:
    """A table of links, with a row for each source."""
    rows: dict[str, str] = {}
    for number, group in enumerate(manifest["groups"], 1):
        source, n_cases = group["columns"]["source"], group["columns"]["n_cases"]
        link = f'<td><a href="{_folder(number).as_posix()}/index.html">{n_cases:,} cases</a></td>'
        rows[source] = rows.get(source, "") + link
    body = "".join(f"<tr><td>{html.escape(name)}</td>{row}</tr>" for name, row in rows.items())
    return f'<h2>Each group</h2><div class="scroll"><table>{body}</table></div>'


def _folder(number: int) -> Path:
    return Path("groups", f"{number:02}")
