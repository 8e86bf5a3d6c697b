"""Finding the bundled notebooks and study files, and writing files without losing any."""

import base64
import contextlib
import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bnlab.core.names import unknown

PathLike = str | os.PathLike[str]
_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the two folders inside the package; a checkout has them beside it.
BUNDLED = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent
MARKER, EXECUTED = ".bnlab.json", ".executed.ipynb"
_OLD_NOTE, _OLD_LEDGER = ".subject.json", ".copied.json"
_OLD_FILES = {  # what bnlab wrote in a folder before it left a marker, and how each file starts
    "index.html": rb'.{,500}content="bnlab( index)?"',
    "summary.csv": rb"source,n_variables,n_cases,learner,method,score,",
    "edges.csv": rb"parent,child,probability,direction_probability,",
    "learners.csv": rb"learner,method,score,n_edges,",
    "forecast.csv": rb"learner,times,n_cases,",
    "network.bif": rb".{,500}bnlab_advice",
    f"*{EXECUTED}": rb'.*"papermill"',
    "latex/*.*": rb".*bnlab replaces NAME on every run",
}


def find_study(name: PathLike) -> Path:
    """A bundled study by name, or a study file by path."""
    return _find(name, "study", "data", ".yaml", Path())


def find_notebook(name: PathLike, base: Path = Path()) -> Path:
    """A bundled notebook by name, or a notebook by its path from `base`."""
    return _find(name, "notebook", "notebooks", ".ipynb", base)


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash or on a full disk, `path` has either its old content or all of the new."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


class OutputFolder:
    """A folder that bnlab writes to. Its marker file says what in it is bnlab's.

    A file is ours only while it has the content that we wrote. No other is replaced or removed.

    Attributes
    ----------
    files : dict
        The hashes of what we wrote, by each file's path within the folder.
    notes : dict
        The `subject` that the folder is about, and what made its `page`, where it has them.
    """

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file, not a folder")
        self.path, marker = path, path / MARKER
        try:
            stored = json.loads(marker.read_bytes()) if marker.exists() else _upgrade(path)
            self.files: dict[str, list[str]] = dict(stored["files"])
            self.notes: dict[str, Any] = dict(stored["notes"])
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{marker} is damaged: delete it, or use another folder") from None

    def owns(self, name: str) -> bool:
        """Whether a file is there, as we wrote it."""
        file = self.path / name
        return (
            name in self.files
            and file.is_file()
            and short_hash(file.read_bytes()) in self.files[name]
        )

    def may_write(self, name: str) -> bool:
        """Whether nothing of a user's would be lost."""
        return not os.path.lexists(self.path / name) or self.owns(name)

    def require_writable(self, names: Iterable[str]) -> None:
        """Refuse to replace a file that is not ours."""
        for name in names:
            if not self.may_write(name):
                raise ValueError(
                    f"{self.path / name} is not bnlab's, or has been edited, and would be "
                    "overwritten: move it, or use another folder"
                )

    def write(self, contents: Mapping[str, bytes], **notes: Any) -> None:
        """Write some files and notes, or refuse them all."""
        self.require_writable(contents)
        for name, content in contents.items():
            # The old content stays ours too, so that an interrupt strands no file.
            old = [short_hash((self.path / name).read_bytes())] if self.owns(name) else []
            self.files[name] = sorted({*old, short_hash(content)})
        self.notes |= notes
        self._save()
        for name, content in contents.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.path / name, content)

    def remove(self, names: Iterable[str]) -> None:
        """Remove those of some files that are ours."""
        for name in filter(self.owns, list(names)):
            (self.path / name).unlink()
            del self.files[name]
        self._save()

    def holding(self, pattern: str) -> list[str]:
        """The names of the files that match a pattern, ours or not."""
        return sorted(file.relative_to(self.path).as_posix() for file in self.path.glob(pattern))

    def _save(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        marker = json.dumps({"notes": self.notes, "files": self.files}, indent=1)
        write_atomically(self.path / MARKER, marker.encode())
        (self.path / _OLD_LEDGER).unlink(missing_ok=True)
        if "subject" in self.notes:
            (self.path / _OLD_NOTE).unlink(missing_ok=True)


def short_hash(content: bytes) -> str:
    """A hash of some content. Git may change the ends of its lines, which is no edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _upgrade(folder: Path) -> dict[str, Any]:
    """The marker that a folder would have, had the bnlab that wrote it left one."""
    ours, notes = {}, dict[str, Any]()
    for pattern, start in _OLD_FILES.items():
        for file in filter(Path.is_file, folder.glob(pattern)):
            named = start.replace(b"NAME", re.escape(os.fsencode(file.name)))
            if re.match(named, content := file.read_bytes(), re.DOTALL):
                ours[file.relative_to(folder).as_posix()] = content
    page = ours.get("index.html", b"")
    if b'content="bnlab index"' in page[:500]:
        notes["page"] = "bnlab index"
    elif page:
        notebooks = sorted(name for name in ours if name.endswith(EXECUTED))
        notes["page"] = notebooks[0].removesuffix(EXECUTED) if notebooks else ""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        if (folder / _OLD_NOTE).exists():
            kind, name, file = json.loads((folder / _OLD_NOTE).read_bytes())
        else:
            given = json.loads(ours[f"advice{EXECUTED}"])["metadata"]["papermill"]["parameters"]
            table = Path(given["table"])
            kind, name, file = "table", table.name, table.resolve()
        notes["subject"] = {"kind": kind, "name": name, "file": file and str(file)}
    # The figures are those of the page. A notebook that was run by hand left no page.
    for png in folder.glob("figures/*.png") if notes else ():
        pdf, link = png.with_suffix(".pdf"), f'href="figures/{quote(png.stem)}.pdf"'.encode()
        if not (png.is_file() and pdf.is_file()):
            continue
        if not page or link in page or base64.b64encode(png.read_bytes()) in page:
            ours |= {f"figures/{file.name}": file.read_bytes() for file in (png, pdf)}
    files = {name: [short_hash(content)] for name, content in ours.items()}
    if (folder / _OLD_LEDGER).exists():  # that of `rerun`, with longer hashes
        ledger = dict(json.loads((folder / _OLD_LEDGER).read_bytes()))
        files |= {name: [sha[:16] for sha in hashes] for name, hashes in ledger.items()}
    return {"files": files, "notes": notes}


def _find(name: PathLike, what: str, folder: str, suffix: str, base: Path) -> Path:
    bundled = {path.stem: path for path in sorted((BUNDLED / folder).glob(f"*{suffix}"))}
    if isinstance(name, str) and name in bundled:
        return bundled[name]
    path = base / Path(name).expanduser()
    if path.is_file():
        return path.resolve()
    if path.suffix or len(Path(name).parts) != 1:
        raise ValueError(f"there is no {what} file {str(path)!r}")
    raise unknown(what, str(name), bundled)
