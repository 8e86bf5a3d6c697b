"""What `help` and the guide show is complete, and true."""

import doctest
import inspect
import os
import re
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import bnlab
from bnlab.core.files import BUNDLED

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (bnlab, bnlab.plot, bnlab.report)
    for name in module.__all__
    if callable(getattr(module, name))
}
PAGES = sorted([*BUNDLED.glob("*.md"), *BUNDLED.glob("docs/*.md")])
pytestmark = pytest.mark.usefixtures("_elsewhere")


def run_examples(text, name):
    examples = doctest.DocTestParser().get_doctest(text, {}, name, None, None)
    with plt.rc_context():
        return doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_has_every_parameter_and_points_to_no_file(name):
    text = inspect.getdoc(PUBLIC[name])
    entries = re.findall(r"^\**(\w[\w, ]*?)(?: : .*)?$", text.partition("Parameters\n---")[2], re.M)
    described = {word for entry in entries for word in entry.split(", ")}
    assert set(inspect.signature(PUBLIC[name]).parameters) <= described
    assert "docs/" not in text


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstrings_example_gives_what_it_shows(name):
    failed, attempted = run_examples(inspect.getdoc(PUBLIC[name]), name)
    assert attempted > failed == 0


@pytest.mark.slow
@pytest.mark.parametrize("page", ["guide.md", "your-own-table.md"])
def test_a_guide_gives_what_it_shows(page):
    text = (BUNDLED / "docs" / page).read_text("utf-8")
    failed, attempted = run_examples(text.replace("```", ""), page)
    for picture in Path().glob("*.png") if "SCREENSHOTS" in os.environ else ():
        shutil.copy(picture, os.environ["SCREENSHOTS"])
    assert attempted > failed == 0


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_of_the_manual_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_reference_lists_every_public_name():
    text = (BUNDLED / "docs" / "api.md").read_text("utf-8")
    assert [name for name in PUBLIC if f"`{name.rpartition('.')[2]}`" not in text] == []
