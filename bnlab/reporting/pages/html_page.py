"""An executed notebook as one HTML page, with its title, links and contents."""

import re
from collections.abc import Mapping
from pathlib import Path

import nbformat
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter
from traitlets.config import Config

_HERE = Path(__file__).parent
_PRIORITY = ["text/html", "text/markdown", "image/svg+xml", "image/png", "image/jpeg", "text/plain"]
_FEWEST_SECTIONS = 3  # for a table of contents


def to_html(
    notebook: nbformat.NotebookNode,
    links: Mapping[str, str],
    generator: str = "bnlab",
    ending: str = "",
) -> str:
    """The page, under `links` from words to addresses. It loads nothing, so it needs no network."""
    exporter = HTMLExporter(
        raw_template=(_HERE / "page.html.j2").read_text(encoding="utf-8"),
        exclude_anchor_links=True,
        config=Config({"NbConvertBase": {"display_data_priority": _PRIORITY}}),  # and no widgets
    )
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"^# (.+)", prose, re.MULTILINE)
    resources = {
        "page_generator": generator,
        "page_ending": ending,
        "page_links": dict(links),
        "page_has_code": any(cell.cell_type == "code" for cell in notebook.cells),
        "page_title": heading[1] if heading else "bnlab report",
        "page_style": (_HERE / "page.css").read_text(encoding="utf-8")
        + HtmlFormatter(nobackground=True).get_style_defs(".highlight"),
    }
    return _with_contents(_with_subject(exporter.from_notebook_node(notebook, resources)[0]))


def _with_subject(page: str) -> str:
    """Move what `Page` says that the report is about into the heading and the title."""
    if not (found := re.search(r'<p class="subject">(.*?)</p>', page, re.DOTALL)):
        return page
    page = page.replace("<title>", f"<title>{found[1]}: ", 1)
    if "</h1>" not in page:
        return page
    return page.replace(found[0], "").replace("</h1>", f" <small>{found[1]}</small></h1>", 1)


def _with_contents(page: str) -> str:
    """List the sections before the first of them, which leaves the findings at the top."""
    items: list[str] = []

    def anchored(section: re.Match[str]) -> str:
        name = f"section-{len(items) + 1}"
        items.append(f'<li><a href="#{name}">{re.sub("<.*?>", "", section[1])}</a></li>')
        return f'<h2 id="{name}">{section[1]}</h2>'

    page = re.sub("<h2>(.*?)</h2>", anchored, page, flags=re.DOTALL)
    if len(items) < _FEWEST_SECTIONS:
        return page
    contents = f'<nav class="contents" aria-label="Contents"><ul>{"".join(items)}</ul></nav>'
    return page.replace('<h2 id="section-1">', f'{contents}<h2 id="section-1">', 1)
