"""The explorer in a real JupyterLab and Chromium. `make browser-test` runs this file.

With SCREENSHOTS set to a folder, it also saves a picture of each view there.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys

import nbformat
import pytest
from helpers import wait_until
from playwright.sync_api import expect, sync_playwright

PATIENCE = 180_000  # milliseconds, since a first run compiles the kernels
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
CUT_OFF = """view => {
    const edge = view.closest(".jp-OutputArea-output").getBoundingClientRect().right + 1;
    return [...view.querySelectorAll("img, table, pre, p, span, select, input, button")]
        .filter(one => one.getBoundingClientRect().right > edge)
        .map(one => one.outerHTML.slice(0, 60));
}"""
WATCH_FOR_STATUS = """() => new MutationObserver(() => {
    window.lastStatus = document.querySelector(".widget-html [role=status]")?.textContent
        ?? window.lastStatus;
}).observe(document.body, {childList: true, subtree: true})"""


@pytest.fixture
def address(tmp_path):
    """`bnlab lab`, with settings of its own, and a stale kernelspec that must not be used."""
    (stale := tmp_path / "data" / "kernels" / "python3").mkdir(parents=True)
    (stale / "kernel.json").write_text('{"argv": ["no-such-python"], "display_name": "old"}')
    folders = {f"JUPYTER_{one.upper()}_DIR": one for one in ("config", "data", "runtime")}
    env = {name: str(tmp_path / folder) for name, folder in folders.items()}
    env |= {"JUPYTER_TOKEN": secrets.token_hex(), "JUPYTER_PREFER_ENV_PATH": "0"}
    flags = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--LabApp.extension_manager=readonly",
    ]
    flags += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    flags += ["--LabApp.news_url=None"]
    command = [sys.executable, "-m", "bnlab", "lab", tmp_path / "lab", *flags]
    with subprocess.Popen(command, env=os.environ | env) as server:
        try:
            wait_until(lambda: server.poll() is not None or any(tmp_path.glob("runtime/*.html")))
            (info,) = tmp_path.glob("runtime/jpserver-*.json")
            url = json.loads(info.read_text())["url"]
            yield f"{url}lab/tree/notebooks/explorer.ipynb?token={env['JUPYTER_TOKEN']}"
        finally:
            server.terminate()


@pytest.fixture
def page():
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert chromium, "install Chromium, or name it in CHROMIUM"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        opened = browser.new_page(viewport={"width": 1400, "height": 3000})
        opened.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        yield opened


def run_all(page, address):
    page.goto(address)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator("[data-command='runmenu:run-all']").click()


def write_cells(tmp_path, cells):
    notebook = nbformat.read(tmp_path / "lab" / "notebooks" / "explorer.ipynb", 4)
    notebook.cells = list(map(nbformat.v4.new_code_cell, cells))
    nbformat.write(notebook, tmp_path / "lab" / "notebooks" / "explorer.ipynb")


def drawn_views(page, address):
    run_all(page, address)
    views = page.locator(".jp-OutputArea-output > .widget-vbox")
    expect(views.locator("img")).to_have_count(5)
    return views


def test_moving_a_control_changes_the_figure(address, page):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    views = drawn_views(page, address)
    one, study = views.all()

    def changes(figure, action):
        before = figure.get_attribute("src")
        action()
        expect(figure).not_to_have_attribute("src", before)

    changes(one.locator("img").last, lambda: one.locator(".noUi-handle").first.press("ArrowRight"))
    expect(one.locator("pre")).to_contain_text("n_variables=9")
    if folder := os.environ.get("SCREENSHOTS"):
        expect(views.get_by_role("status")).to_have_count(0)
        one.screenshot(path=f"{folder}/explorer.png")
    changes(one.locator("img").last, lambda: one.get_by_label("Score").select_option("qnml"))
    changes(
        study.locator("img").first, lambda: study.get_by_label("Colour by").select_option("Score")
    )
    changes(study.locator("img").last, study.get_by_role("button", name="Worst").click)
    expect(views.get_by_role("status")).to_have_count(0)
    if folder:
        study.screenshot(path=f"{folder}/explorer-study.png")
    expect(views.get_by_role("alert")).to_have_count(0)

    expect(one.get_by_label("Mechanism")).to_be_hidden()
    changes(
        one.locator("img").last, lambda: one.get_by_label("Source", exact=True).select_option("sem")
    )
    expect(one.get_by_label("Score")).to_have_value("default (additive)")
    changes(one.locator("img").last, lambda: one.get_by_label("Mechanism").select_option("neural"))
    expect(views.get_by_role("status")).to_have_count(0)
    if folder:
        one.screenshot(path=f"{folder}/explorer-sem.png")

    expect(one.get_by_label("Missingness")).to_be_disabled()
    missing = one.locator(".widget-slider", has_text="Missing values").locator(".noUi-handle")
    missing.press("ArrowRight")
    expect(one).to_contain_text("There are missing values in")
    expect(one.locator("pre")).not_to_contain_text("incomplete")
    one.get_by_label("Treat missing by").select_option("impute")
    expect(one.locator("pre")).to_contain_text("incomplete='impute'")
    one.get_by_label("Missingness").select_option("mar")
    expect(one.locator("pre")).to_contain_text("missing=0.05, missing_kind='mar'")
    expect(views.get_by_role("status")).to_have_count(0)
    if folder:
        one.screenshot(path=f"{folder}/explorer-missing.png")

    one.get_by_label("Cases").fill("0")
    one.get_by_label("Cases").press("Enter")
    expect(one.get_by_role("alert")).to_contain_text("n_cases: should be greater")
    text = page.locator(".jp-Notebook").inner_text()
    assert not any(sign in text for sign in ("Traceback", "Error displaying", "javascript error"))
    assert not errors


def test_a_narrow_dark_window_cuts_nothing_off_and_shows_work_and_errors(address, page):
    page.set_viewport_size({"width": 900, "height": 4000})
    views = drawn_views(page, address)
    one, study = views.all()
    expect(page.locator("#filebrowser")).to_be_visible()
    page.get_by_role("menuitem", name="Settings", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Theme", exact=True).click()
    page.locator(".lm-Menu").get_by_text("JupyterLab Dark", exact=True).click()
    expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/explorer-narrow.png")
    for view in (one, study):
        assert view.evaluate(CUT_OFF) == []
    for image in views.locator("img").all():
        assert image.bounding_box()["width"] >= 0.75 * int(image.get_attribute("width"))

    page.evaluate(WATCH_FOR_STATUS)
    study.get_by_label("Only runs with").fill("Cases >= 50")
    study.get_by_label("Only runs with").press("Enter")
    alert = study.get_by_role("alert")
    expect(alert).to_contain_text("n_cases >= 50")
    assert "Working" in page.evaluate("window.lastStatus")
    colour = alert.locator("p").evaluate("text => getComputedStyle(text).color")
    assert min(map(float, re.findall(r"[\d.]+", colour)[:3])) > 200  # nearly white
    if folder:
        study.screenshot(path=f"{folder}/explorer-error.png")


def test_objects_fit_a_narrow_window(address, page, tmp_path, study):
    cells = [
        "import bnlab; (network := bnlab.load_network('child'))",
        "bnlab.compare(network.graph, network.graph)",
        f"bnlab.run_study({study!r}, workers=1)",
    ]
    write_cells(tmp_path, cells)
    page.set_viewport_size({"width": 900, "height": 4000})
    run_all(page, address)
    shown = page.locator(".bnlab")
    expect(shown).to_have_count(3)
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/objects-narrow.png")
    for one in shown.all():
        assert one.bounding_box()["width"] > 400
        assert one.evaluate(CUT_OFF) == []


def test_the_link_under_a_figure_opens_its_pdf_and_news_is_no_error(address, page, tmp_path):
    cells = [
        "import bnlab; from bnlab.core.progress import say; say('some news')",
        "figure = bnlab.plot.graph(bnlab.Graph('ab')).figure",
        "bnlab.report.Page('reports/my own').figure(figure, 'pair', 'Two nodes.')",
    ]
    write_cells(tmp_path, cells)
    run_all(page, address)
    expect(page.locator("[data-mime-type$='stdout']")).to_have_text("some news")
    page.get_by_role("link", name="PDF").click()
    expect(page.locator(".lm-TabBar-tab.jp-mod-current")).to_have_text("pair.pdf")
    expect(page.locator(".jp-Dialog")).to_have_count(0)
