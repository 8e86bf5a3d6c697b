"""A report's folder: whose it is, and what an earlier run has left in it."""

import base64
import contextlib
import html
import json
import os
import re
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from bnlab.core.files import find_study, is_ours, require_ours, write_atomically
from bnlab.study.storage import Store

EXECUTED = ".executed.ipynb"
PART = "part of the study"  # the kind of subject that a group's page has
_SUBJECT = ".subject.json"
_GROUP_FILES = (
    *("index.html", "summary.csv", _SUBJECT),
    *("results/.lock", "results/manifest.json", "results/manifests/*.json", "results/parts/*"),
)


class Subject(NamedTuple):
    """What a report is about: a `study`, a `part of the study` or a `table`; its name; any file."""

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
    if notebook and (other := _other_notebook(out, notebook)):
        raise _taken(out, f"the report of the notebook {other!r}")


def check_subject(out: Path, subject: Subject) -> None:
    """Refuse a folder that is about something else."""
    earlier = _subject_of(out, subject)
    if earlier and not _gives_way(earlier, subject, out):
        place = f" ({earlier.file})" if earlier.file else ""
        raise _taken(out, f"the report on the {earlier.kind} {earlier.name!r}{place}")


def check_no_table(out: Path) -> None:
    """Refuse the folder of a user's table to a report that has no file, such as an example."""
    unnamed = Subject("table", "")
    if (earlier := _subject_of(out, unnamed)) and earlier.kind == "table":
        check_subject(out, unnamed)


def holds_study(out: Path) -> bool:
    """Whether a folder has the results of a whole study."""
    subject = _subject_of(out, Subject("study", ""))
    return subject is not None and subject.kind == "study" and Store(out).manifest_path.is_file()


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
    other = _other_notebook(out, notebook)
    write_atomically(path, page.encode())
    before, now = (re.findall("<title>(.*?)</title>", text, re.DOTALL) for text in (old, page))
    if before and now and not now[0].endswith(before[0]):  # release 1's titles lack a subject
        title = html.unescape(before[0])
        warnings.warn(f"this report has replaced {title!r} in {out}", stacklevel=1)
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
            for file in [file for pattern in _GROUP_FILES for file in folder.glob(pattern)]:
                file.unlink()
            for emptied in (*folder.glob("results/*/"), *folder.glob("*/"), folder, folder.parent):
                with contextlib.suppress(OSError):  # it holds something of the user's
                    emptied.rmdir()


def figure_link(name: str) -> str:
    """The attribute by which a page links a figure's PDF."""
    return f'href="figures/{quote(name)}.pdf"'


def _gives_way(earlier: Subject, subject: Subject, out: Path) -> bool:
    if earlier.kind != subject.kind:
        return False
    example = find_study("example")  # what the notebooks run until a user names their own
    if earlier.file and subject.file:  # it is the same if it was only edited, moved or renamed
        return earlier.file in (subject.file.resolve(), example) or not earlier.file.exists()
    # The runs of a dict with no name may be carried on from a file, if that costs no page.
    is_saved_since = subject.file not in (None, example) and not (out / "index.html").exists()
    return earlier.name in (subject.name, "example") or (earlier.name == "study" and is_saved_since)


def _has_figure(page: str, png: Path) -> bool:
    """Release 1's pages have no links, but hold the same image."""
    return figure_link(png.stem) in page or base64.b64encode(png.read_bytes()).decode() in page


def _subject_of(out: Path, asking: Subject) -> Subject | None:
    """By its note or, in a folder of `run_study` or of release 1, by what else it holds."""
    store = Store(out)
    has_results, has_advice = store.manifest_path.is_file(), (out / "network.bif").is_file()
    if has_results or has_advice or (out / "index.html").is_file():
        with contextlib.suppress(OSError, ValueError, TypeError):
            kind, name, file = json.loads((out / _SUBJECT).read_bytes())
            if kind == "table" or not has_results or name == store.read_manifest()["name"]:
                return Subject(kind, name, file and (out / file).resolve())
    if has_results:
        kind = "study" if asking.kind == "table" else asking.kind  # it may be a group's
        return Subject(kind, store.read_manifest()["name"])
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        executed = json.loads((out / f"advice{EXECUTED}").read_bytes())
        table = Path(executed["metadata"]["papermill"]["parameters"]["table"])
        return Subject("table", table.name, table.resolve())
    return None


def _taken(out: Path, by: str) -> ValueError:
    return ValueError(f"{out} holds {by}: give another folder as `out`, or delete that one")


def _other_notebook(out: Path, notebook: Path) -> str | None:
    """The notebook that made the page in `out`, if that is not this one."""
    made_by = sorted(file.name.removesuffix(EXECUTED) for file in out.glob(f"*{EXECUTED}"))
    is_others = made_by and notebook.stem not in made_by and (out / "index.html").exists()
    return made_by[0] if is_others else None
