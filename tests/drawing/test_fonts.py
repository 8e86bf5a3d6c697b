import io
import shutil
import subprocess

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest
from matplotlib import font_manager

import bnlab
from bnlab import plot
from bnlab.drawing.theme import fallbacks, pdf_fonttype


def has_japanese_font():
    lister = shutil.which("fc-list")
    return bool(lister and subprocess.check_output([lister, ":lang=ja"]))


pytestmark = [
    pytest.mark.skipif(not has_japanese_font(), reason="fontconfig knows no Japanese font"),
    pytest.mark.filterwarnings("error:Glyph .* missing"),
]


@pytest.fixture(autouse=True)
def _default_style():
    with mpl.rc_context({"font.family": ["sans-serif"]}):
        yield


@pytest.mark.parametrize("own_axes", [False, True])
def test_japanese_names_have_glyphs_in_every_figure(study, own_axes):
    graph = bnlab.Graph(["喫煙", "肺がん"], [("喫煙", "肺がん")])
    results = bnlab.run_study(study | {"learners": {"method": "k2", "label": "山登り"}}, workers=1)
    for draw in (
        lambda ax: plot.curve(results, x="learner", ax=ax),
        lambda ax: plot.tradeoff(results, hue="learner", ax=ax),
        lambda ax: plot.comparison(graph, graph, ax=ax),
    ):
        ax = draw(plt.subplots()[1] if own_axes else None)
        ax.set_title("結果")
        for kind in ("png", "pdf", "svg"):
            ax.figure.savefig(io.BytesIO(), format=kind)  # warns of each glyph that it lacks
        words = "".join(text.get_text() for text in ax.figure.findobj(plt.Text))
        assert "山登り" in words or "肺がん" in words


def test_a_font_that_is_newer_than_matplotlibs_list_is_found(monkeypatch):
    manager = font_manager.fontManager
    bundled = [font for font in manager.ttflist if font.fname.startswith(mpl.get_data_path())]
    monkeypatch.setattr(manager, "ttflist", bundled)
    found = fallbacks.__wrapped__()
    assert found
    assert set(found) <= set(manager.get_font_names())


def test_only_japanese_text_in_an_opentype_font_gives_up_truetype_in_a_pdf():
    with open(font_manager.findfont(fallbacks()[0]), "rb") as file:  # noqa: PTH123
        is_truetype = file.read(4) == b"\0\1\0\0"
    figures = [plot.graph(bnlab.Graph([name])).figure for name in ("Größe", "喫煙")]
    assert list(map(pdf_fonttype, figures)) == [42, 42 if is_truetype else 3]
