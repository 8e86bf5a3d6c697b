"""The page that links the reports in a folder, so that the folder can be shared as it is."""

import html
import re
from pathlib import Path
from urllib.parse import quote

import nbformat

from bnlab.core.files import is_ours, write_atomically
from bnlab.reporting.pages.folders import signature
from bnlab.reporting.pages.html_page import to_html

_GENERATOR = "bnlab index"


def index_of(out: Path) -> Path | None:
    """The parent of a report's folder, if that is named `reports` or has an index already."""
    parent = out.resolve().parent
    has_index = is_ours(parent / "index.html", signature(_GENERATOR))
    return parent if has_index or "reports" in (parent.name, out.parent.name) else None


def write_index(folder: Path) -> bool:
    """Write `index.html`, unless that is a report or somebody else's page. Say whether it did."""
    index, entries = folder / "index.html", []
    if index.exists() and not is_ours(index, signature(_GENERATOR)):
        return False
    for page in sorted(one for one in folder.glob("*/index.html") if is_ours(one, signature())):
        text, name = page.read_text(encoding="utf-8"), page.parent.name
        # These are markup of ours already, with all text escaped.
        title = re.findall(r"<title>(.*?)</title>", text, re.DOTALL)[0]
        lead = " ".join(re.findall(r"<li><strong>(.*?)</strong>", text)[:2])
        link = f'<a href="{quote(name)}/index.html">{title}</a>'
        entries.append(f"<li>{link} <code>{html.escape(name)}</code><br>{lead}</li>")
    listing = f'<ul class="reports">{"".join(entries)}</ul>'
    cells = [nbformat.v4.new_markdown_cell("# bnlab reports")]
    page_text = to_html(nbformat.v4.new_notebook(cells=cells), {}, _GENERATOR, listing)
    write_atomically(index, page_text.encode())
    return True
