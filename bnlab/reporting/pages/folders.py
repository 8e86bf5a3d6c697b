"""A report's folder: whose it is, and what an earlier run has left in it."""

import base64
import contextlib
import json
import os
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from bnlab.core.files import is_ours, require_ours, write_atomically
from bnlab.study.results.store import Store

EXECUTED = ".executed.ipynb"
_SUBJECT = ".subject.json"
_REPLACEABLE = ("study", "example")  # what the notebooks run until a user names their own


class Subject(NamedTuple):
    """What a report is about: a `study` or a `table`, its name, and its file if it has one."""

    kind: str
    name: str
    file: Path | None = None


def signature(generator: str = "bnlab") -> bytes:
    """The tag by which a page is known as ours."""
    return f'content="{generator}"'.encode()


def check_folder(out: Path, notebook: Path | None) -> None:
    """Refuse a folder whose page is not ours or, given a `notebook`, is that of another."""
    if out.exists() and not out.is_dir():
        raise ValueError(f"{out} is a file, not a folder")
    require_ours(out / "index.html", signature())
    if notebook and (other := other_notebook(out, notebook)):
        raise _taken(out, f"the report of the notebook {other!r}")


def other_notebook(out: Path, notebook: Path) -> str | None:
    """The notebook that made the page in `out`, if that is not this one."""
    made_by = sorted(file.name.removesuffix(EXECUTED) for file in out.glob(f"*{EXECUTED}"))
    is_others = made_by and notebook.stem not in made_by and (out / "index.html").exists()
    return made_by[0] if is_others else None


def check_subject(out: Path, subject: Subject) -> None:
    """Refuse a folder that is about something else. A file that is edited or moved is the same."""
    earlier = _subject_of(out)
    if earlier is None or (earlier[:2] == _REPLACEABLE and subject.kind == "study"):
        return
    if earlier.file and subject.file and earlier.file.exists():
        is_same = earlier.file.samefile(subject.file) if subject.file.exists() else False
    else:
        is_same = earlier.name == subject.name
    if not (is_same and earlier.kind == subject.kind):
        place = f" ({earlier.file})" if earlier.file else ""
        raise _taken(out, f"the report on the {earlier.kind} {earlier.name!r}{place}")


def claim(out: Path, subject: Subject) -> None:
    """Note what a folder is about. The path is relative, so a project can be moved or shared."""
    file = None
    with contextlib.suppress(ValueError):  # on another drive
        file = subject.file and os.path.relpath(subject.file.resolve(), out.resolve())
    out.mkdir(parents=True, exist_ok=True)
    write_atomically(out / _SUBJECT, json.dumps([*subject[:2], file]).encode())


def replace_page(out: Path, notebook: Path, page: str) -> None:
    """Write `index.html`, and remove the figures and the notebook that only the old page had."""
    path = out / "index.html"
    old = path.read_text(encoding="utf-8") if path.exists() else ""
    other = other_notebook(out, notebook)
    write_atomically(path, page.encode())
    for png in list(out.glob("figures/*.png")):
        if _has_figure(old, png) and not _has_figure(page, png):
            png.unlink()
            png.with_suffix(".pdf").unlink(missing_ok=True)
    if other:
        (out / f"{other}{EXECUTED}").unlink()


def remove_group_pages(out: Path, keep: Collection[Path]) -> None:
    """Remove our pages under `groups`, with their copies of the study's runs, but for `keep`."""
    for page in list(out.glob("groups/*/index.html")):
        if is_ours(page, signature()) and (folder := page.parent) not in keep:
            replace_page(folder, Path(), "")
            shutil.rmtree(folder / "results", ignore_errors=True)
            for name in ("index.html", "summary.csv", _SUBJECT):
                (folder / name).unlink(missing_ok=True)
            for emptied in (folder / "figures", folder, folder.parent):
                with contextlib.suppress(OSError):  # it holds something of the user's
                    emptied.rmdir()


def figure_link(name: str) -> str:
    """The attribute by which a page links a figure's PDF."""
    return f'href="figures/{quote(name)}.pdf"'


def _has_figure(page: str, png: Path) -> bool:
    """Release 1's pages have no links, but hold the same image."""
    return figure_link(png.stem) in page or base64.b64encode(png.read_bytes()).decode() in page


def _subject_of(out: Path) -> Subject | None:
    """By its note or, in a folder of `run_study` or of release 1, by what else it holds."""
    store = Store(out)
    has_results, has_advice = store.manifest_path.is_file(), (out / "network.bif").is_file()
    if has_results or has_advice or (out / "index.html").is_file():
        with contextlib.suppress(OSError, ValueError, TypeError):
            kind, name, file = json.loads((out / _SUBJECT).read_bytes())
            if kind != "study" or not has_results or name == store.read_manifest()["name"]:
                return Subject(kind, name, file and (out / file).resolve())
    if has_results:
        return Subject("study", store.read_manifest()["name"])
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        executed = json.loads((out / f"advice{EXECUTED}").read_bytes())
        table = Path(executed["metadata"]["papermill"]["parameters"]["table"])
        return Subject("table", table.name, table)
    return None


def _taken(out: Path, by: str) -> ValueError:
    return ValueError(f"{out} holds {by}: give another folder as `out`, or delete that one")
