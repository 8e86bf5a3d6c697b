"""The page that links the reports in a folder, so that the folder can be shared as it is."""

import html
import re
from pathlib import Path
from urllib.parse import quote

import nbformat

from bnlab.core.files import OutputFolder
from bnlab.reporting.pages.folders import INDEX, PAGE, page_maker, title_of
from bnlab.reporting.pages.html_page import to_html


def index_of(out: Path) -> Path | None:
    """The parent of a report's folder, if that is named `reports` or has an index already."""
    parent = out.resolve().parent
    is_named = "reports" in (parent.name, out.parent.name)
    return parent if is_named or page_maker(parent) == INDEX else None


def write_index(folder: Path) -> bool:
    """Write `index.html`, unless that is a report or somebody else's page. Say whether it did."""
    if (folder / PAGE).exists() and page_maker(folder) != INDEX:
        return False
    entries = []
    for page in sorted(folder.glob(f"*/{PAGE}")):
        # A report stays in the list though its page has been edited.
        if OutputFolder(page.parent).notes.get("page", INDEX) == INDEX:
            continue
        text, name = page.read_text(encoding="utf-8", errors="replace"), page.parent.name
        # These are markup already, with all text escaped.
        lead = " ".join(re.findall(r"<li><strong>(.*?)</strong>", text)[:2])
        link = f'<a href="{quote(name)}/{PAGE}">{title_of(text)}</a>'
        entries.append(f"<li>{link} <code>{html.escape(name)}</code><br>{lead}</li>")
    listing = f'<ul class="reports">{"".join(entries)}</ul>'
    cells = [nbformat.v4.new_markdown_cell("# bnlab reports")]
    text = to_html(nbformat.v4.new_notebook(cells=cells), {}, INDEX, listing)
    OutputFolder(folder).write({PAGE: text.encode()}, page=INDEX)
    return True
