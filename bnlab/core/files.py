"""Finding the bundled notebooks and study files, and writing files without losing any."""

import os
import uuid
from pathlib import Path

from bnlab.core.names import unknown

PathLike = str | os.PathLike[str]
_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the two folders inside the package; a checkout has them beside it.
BUNDLED = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent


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


def is_ours(path: Path, signature: bytes) -> bool:
    """Whether a file starts as the one that we write there does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return signature in file.read(500)


def require_ours(path: Path, signature: bytes) -> None:
    """Refuse to replace a file that is not ours."""
    if path.exists() and not is_ours(path, signature):
        raise ValueError(f"{path} is not bnlab's, and would be overwritten: use another folder")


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
