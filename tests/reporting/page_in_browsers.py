"""A report's page in Chromium and Firefox. `make browser-test` runs this file.

Both open only local files. With SCREENSHOTS set to a folder, it also saves their pictures there.
"""

import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from in_browser import page  # noqa: F401

from bnlab.cli import main

FIGURE = """
import matplotlib.pyplot as plt
from bnlab import report

page = report.Page(out)
figure, axes = plt.subplots(1, 2, figsize=(9, 2))
for ax, colour in zip(axes, ["#FF0000", "#00FF00"]):
    ax.set_facecolor(colour)
page.figure(figure, "panels", "Two panels.")
"""
NO_NETWORK = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.auto": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    cells = [nbformat.v4.new_code_cell(source) for source in ("out = ''", FIGURE)]
    cells[0].metadata["tags"] = ["parameters"]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), folder / "own.ipynb")
    assert main(["render", str(folder / "own.ipynb"), "--out", str(folder / "reports/own")]) == 0
    return folder / "reports/own/index.html"


def layout(screenshot, name):
    """How the two panels lie. Both must be whole, in their own colours, and on white."""
    if folder := os.environ.get("SCREENSHOTS"):
        Path(folder, f"{name}.png").write_bytes(screenshot)
    pixels = plt.imread(io.BytesIO(screenshot))[..., :3]
    red, green = (np.argwhere((abs(pixels - one) < 0.05).all(axis=2)) for one in np.eye(3)[:2])
    assert len(red) == pytest.approx(len(green), rel=0.1)
    assert len(red) > 20_000
    top, left = red.min(axis=0)
    assert (pixels[top - 4, left + 10] == 1).all()
    return "stacked" if red[:, 0].max() < green[:, 0].min() else "side by side"


@pytest.mark.parametrize(("width", "expected"), [(1000, "side by side"), (390, "stacked")])
def test_firefox_shows_a_figure_to_fit_its_window(report, tmp_path, width, expected):
    firefox = shutil.which(os.environ.get("FIREFOX", "firefox-esr"))
    assert firefox, "install firefox-esr, or name Firefox in FIREFOX"
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in NO_NETWORK.items()]
    (tmp_path / "user.js").write_text("\n".join(lines))
    flags = ["--headless", "--offline", "--no-remote", "--profile", tmp_path]
    flags += [f"--window-size={width},900", "--screenshot", tmp_path / "page.png"]
    env = os.environ | {"HOME": str(tmp_path)}
    subprocess.run([firefox, *flags, report.as_uri()], env=env, check=True, timeout=180)
    assert layout((tmp_path / "page.png").read_bytes(), f"firefox-{width}") == expected


def test_a_phones_automatic_dark_mode_leaves_a_figure_readable(report, page):  # noqa: F811
    page.set_viewport_size({"width": 390, "height": 900})
    session = page.context.new_cdp_session(page)
    session.send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    page.goto(report.as_uri())
    assert layout(page.screenshot(), "dark-phone") == "stacked"


def test_a_page_shows_just_the_links_whose_files_came_with_it(report, page, tmp_path):  # noqa: F811
    folder = shutil.copytree(report.parent, tmp_path / "folder")
    alone = Path(shutil.copy(report, tmp_path))
    for path, expected in (
        (report, ["All reports", "PDF"]),
        (folder / "index.html", ["PDF"]),
        (alone, []),
    ):
        page.goto(path.as_uri())
        assert page.locator("a:visible").all_inner_texts() == expected
