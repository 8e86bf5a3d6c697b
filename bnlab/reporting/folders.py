"""A report's folder: what it is about, and what an earlier run has left in it."""

import contextlib
import html
import os
import re
import shutil
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from bnlab.core.files import BUNDLED, EXECUTED, MARKER, OutputFolder, short_hash
from bnlab.core.limits import TABLE_BYTES
from bnlab.study.plan import Plan
from bnlab.study.storage import Store

PAGE = "index.html"
INDEX = "bnlab index"  # what made the page that lists reports. Any other is made by a notebook.
PART = "part of the study"  # the kind of subject that a group's page has
_EXAMPLE = "example.yaml"  # the `place` of what notebooks run until a user names their own study
_GROUP_STORE = (".lock", "manifest.json", "manifests/*.json", "parts/*")


class Subject(NamedTuple):
    """What a report is about: a `study`, a `part of the study` or a `table`.

    `file` is its path from the report's folder, which lasts when a whole project is moved. `place`
    is a hash of its full path, which lasts when the report is moved alone, and tells a reader
    nothing. `content` is a hash of what it holds, which lasts when the file is moved.
    """

    kind: str
    name: str
    file: str | None = None
    place: str | None = None
    content: str | None = None


def study_subject(plan: Plan, out: Path, kind: str = "study") -> Subject:
    """A study, as the report in `out` would note it."""
    file, place = _location(plan.file, out) if plan.file else (None, None)
    return Subject(kind, plan.name, file, place, _study_content(plan.text))


def table_subject(table: Path, out: Path) -> Subject:
    """A table's file, as the report in `out` would note it."""
    is_readable = table.is_file() and table.stat().st_size <= TABLE_BYTES
    content = short_hash(table.read_bytes()) if is_readable else None
    return Subject("table", table.name, *_location(table, out), content)


def stored_subject(out: Path) -> Subject | None:
    """The study whose results are in a folder, as far as they tell."""
    store = Store(out)
    if not store.manifest_path.is_file():
        return None
    manifest = store.read_manifest()
    kind = PART if OutputFolder(out).notes.get("page") == "group" else "study"
    return Subject(kind, manifest["name"], content=_study_content(manifest["study"]))


def subject_of(out: Path) -> Subject | None:
    """What a folder is about: the subject of its report or, with no report, of its results."""
    folder, stored = OutputFolder(out), stored_subject(out)
    if "subject" not in folder.notes:
        return stored
    noted = Subject(**folder.notes["subject"])
    if noted.file and not noted.place:  # in a folder that had no marker
        noted = noted._replace(place=_location(out / noted.file, out)[1])
    if stored and stored.name == noted.name:
        return noted._replace(content=noted.content or stored.content)
    has_report = any((out / name).exists() for name in folder.files if name != "summary.csv")
    return noted if has_report else stored


def check_subject(out: Path, subject: Subject) -> None:
    """Refuse a folder that is about something else."""
    earlier = subject_of(out)
    if earlier and not _gives_way(earlier, subject, out):
        place = f" ({os.path.normpath(out / earlier.file)})" if earlier.file else ""
        raise _taken(out, f"the report on the {earlier.kind} {earlier.name!r}{place}")


def page_maker(out: Path) -> str | None:
    """The name of the notebook that made a folder's page, or `INDEX`. None if no page is ours."""
    folder = OutputFolder(out)
    return folder.notes.get("page") if folder.owns(PAGE) else None


def check_page(out: Path, notebook: Path | None) -> None:
    """Refuse a folder whose page is not a report of ours or, given a `notebook`, is another's."""
    OutputFolder(out).require_writable([PAGE])
    made_by = page_maker(out)
    if made_by == INDEX:
        raise _taken(out, "an index of reports")
    if notebook and made_by and made_by != notebook.stem:
        raise _taken(out, f"the report of the notebook {made_by!r}")


def claim(out: Path, subject: Subject) -> None:
    """Note what a folder is about."""
    OutputFolder(out).write({}, subject=subject._asdict())


def write_page(folder: OutputFolder, page: str, maker: str) -> None:
    """Write a page, and the style sheet without which pages hide their links to this folder."""
    folder.write({PAGE: page.encode()}, page=maker)
    switch = "--listed" if maker == INDEX else "--beside"
    sheet = f"/* A page shows its links only if this file is here. */ :root {{ {switch}: inline }}"
    if folder.may_write("links.css"):
        folder.write({"links.css": sheet.encode()})


def replace_page(out: Path, notebook: str, page: str, executed: str) -> None:
    """Write a page and its executed notebook, and remove what only the old page had."""
    folder = OutputFolder(out)
    old = (out / PAGE).read_text(encoding="utf-8") if folder.owns(PAGE) else ""
    write_page(folder, page, notebook)
    if old and not title_of(page).endswith(title_of(old)):  # which may have lacked its subject
        title = html.unescape(title_of(old))
        warnings.warn(f"this report has replaced {title!r} in {out}", stacklevel=1)
    before, now = (set(re.findall(r'href="(figures/[^/"]+)\.pdf"', text)) for text in (old, page))
    folder.remove(unquote(name) + suffix for name in before - now for suffix in (".png", ".pdf"))
    replace_files(folder, f"*{EXECUTED}", {notebook + EXECUTED: executed.encode()})


def replace_files(folder: OutputFolder, pattern: str, contents: Mapping[str, bytes]) -> None:
    """Write files in place of ours that match `pattern`. One of a user's stays, with a warning."""
    writable = {}
    for name, content in contents.items():
        if folder.may_write(name):
            writable[name] = content
        else:
            reason = "is not bnlab's, or has been edited, so it is left as it is"
            warnings.warn(f"{folder.path / name} {reason}", stacklevel=1)
    folder.write(writable)
    folder.remove(name for name in folder.holding(pattern) if name not in contents)


def remove_group_pages(out: Path, keep: Collection[Path]) -> None:
    """Remove our pages under `groups`, with their copies of the study's runs, but for `keep`."""
    for path in sorted({page.parent for page in out.glob(f"groups/[0-9]*/{PAGE}")} - set(keep)):
        if page_maker(path) != "group":
            continue
        folder = OutputFolder(path)
        folder.remove(folder.holding("**/*"))
        shutil.rmtree(Store(path).tuning, ignore_errors=True)
        stored = [file for pattern in _GROUP_STORE for file in path.glob(f"results/{pattern}")]
        for file in [*stored, path / MARKER]:
            file.unlink()
        for emptied in (*path.glob("results/*/"), *path.glob("*/"), path, path.parent):
            with contextlib.suppress(OSError):  # it holds something of the user's
                emptied.rmdir()


def title_of(page: str) -> str:
    """A page's title, as markup."""
    return page.partition("<title>")[2].partition("</title>")[0]


def _gives_way(earlier: Subject, subject: Subject, out: Path) -> bool:
    """Whether it is the same study or table, edited or moved, or else only the bundled example."""
    has_page = (out / PAGE).exists()
    if subject.kind == PART and not has_page and "subject" not in OutputFolder(out).notes:
        earlier = earlier._replace(kind=PART)  # results alone do not say that they are a part
    if earlier.kind != subject.kind:
        return False
    if earlier.file and subject.file:
        if earlier.place in (subject.place, _EXAMPLE):
            return True
        if earlier.file == subject.file:  # a project that has moved, or another with the same names
            return earlier.place is None or earlier.content == subject.content
        is_copy = (out / earlier.file).exists()
        return not is_copy and subject.content is not None and earlier.content == subject.content
    # The runs of a dict with no name may be carried on from a file, if that costs no page.
    is_saved_since = subject.place not in (None, _EXAMPLE) and not has_page
    return earlier.name in (subject.name, "example") or (earlier.name == "study" and is_saved_since)


def _location(file: Path, out: Path) -> tuple[str, str]:
    """A subject's `file` and `place`. A bundled study has one place in every installation."""
    file = file.resolve()
    is_bundled = file.parent == BUNDLED / "data" or file.parent.match("bnlab/_bundled/data")
    place = file.name if is_bundled else short_hash(os.fsencode(file))
    try:
        return Path(os.path.relpath(file, out.resolve())).as_posix(), place
    except ValueError:  # on another drive
        return str(file), place


def _study_content(text: str) -> str:
    """It leaves out the name, which is the file's own unless the study sets one."""
    return short_hash(re.sub(r"\Aname: .*", "", text).encode())


def _taken(out: Path, by: str) -> ValueError:
    return ValueError(f"{out} holds {by}: give another folder as `out`, or delete that one")
