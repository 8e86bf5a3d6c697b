"""The folder `rerun`: a copy of what it takes to run a study again elsewhere."""

import contextlib
import json
import platform
import shlex
import shutil
from pathlib import Path

from bnlab.core import limits
from bnlab.core.files import write_atomically
from bnlab.study.document import read_document, to_yaml
from bnlab.study.plan import Plan
from bnlab.study.usage import Usage, sha

_LEDGER = ".copied.json"  # the hash of each file that we wrote, by which it is known as ours


def keep_copy(plan: Plan, out: Path, usage: Usage = frozenset()) -> list[str]:
    """Bring the copy up to date, and say what it lacks. Only our own files are ever replaced.

    `usage` is that of the runs so far, whose workers may have imported more than the plan did.
    """
    folder = out / "rerun"
    if plan.folder.is_relative_to(folder.resolve()):  # it is the copy that is being run
        return []
    ledger = _read_ledger(folder)
    if ledger is None:
        return [f"everything, since {folder} is not bnlab's"]
    study = Path(plan.file.name if plan.file else "study.yaml")
    lacking = list(plan.needs.stranded)
    contents = {Path("requirements.txt"): _requirements(plan, usage), study: _study_text(plan)}
    imported = [Path(use.name) for use in sorted(usage) if use.kind == "module" and use.state]
    inside = [place for place in imported if not place.is_absolute() and place.parts[0] != ".."]
    files = {place: plan.folder / place for place in inside} | plan.needs.files
    for place, path in files.items():
        if not path.is_file():
            lacking.append(f"{place}, which is gone")
        elif path.stat().st_size > limits.TABLE_BYTES:
            lacking.append(f"{place}, which is over {limits.TABLE_BYTES:,} bytes")
        elif place != study:
            contents[place] = path.read_bytes()
    readme = Path("README.txt")
    for place in [*contents, readme]:
        if not _may_write(folder, place, ledger, contents.get(place)):
            lacking.append(f"{place}, since a file in its place is not as bnlab left it")
            contents.pop(place, None)
    if _may_write(folder, readme, ledger, None):
        contents.setdefault(readme, _instructions(plan, study, lacking))
    _replace(folder, contents, ledger)
    for place in contents.keys() & files.keys():
        with contextlib.suppress(shutil.SameFileError):
            shutil.copymode(files[place], folder / place)  # a script stays executable
    return lacking


def _read_ledger(folder: Path) -> dict[str, list[str]] | None:
    """None if the folder is someone else's."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return {}
    try:
        return dict(json.loads((folder / _LEDGER).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _may_write(folder: Path, place: Path, ledger: dict[str, list[str]], new: bytes | None) -> bool:
    """Whether nothing of the user's would be lost."""
    path = folder / place
    if not path.is_file():
        return not path.exists()
    old = path.read_bytes()
    return old == new or sha(old) in ledger.get(place.as_posix(), [])


def _replace(folder: Path, contents: dict[Path, bytes], ledger: dict[str, list[str]]) -> None:
    hashes = {place.as_posix(): [sha(content)] for place, content in contents.items()}
    # Until all is written, both the old and the new are ours, so an interrupt strands nothing.
    both = {name: ledger.get(name, []) + hashes.get(name, []) for name in ledger | hashes}
    folder.mkdir(exist_ok=True)
    write_atomically(folder / _LEDGER, json.dumps(both).encode())
    for place in map(Path, ledger.keys() - hashes.keys()):
        is_inside = (folder / place).resolve().is_relative_to(folder.resolve())
        if is_inside and _may_write(folder, place, ledger, None):
            (folder / place).unlink(missing_ok=True)
    for place, content in contents.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / place, content)
    write_atomically(folder / _LEDGER, json.dumps(hashes).encode())


def _study_text(plan: Plan) -> bytes:
    """The file itself, with its comments, unless some key was replaced, as by `--quick`."""
    if plan.file and plan.file.is_file() and to_yaml(read_document(plan.file)[0]) == plan.text:
        return plan.file.read_bytes()
    return plan.text.encode()


def _requirements(plan: Plan, usage: Usage) -> bytes:
    loaded = {use.name: use.state.partition(" ")[0] for use in usage if use.kind == "library"}
    libraries = dict(sorted((loaded | plan.needs.libraries).items()))
    heading = f"# With bnlab {libraries.pop('bnlab')}, on Python {platform.python_version()}"
    pins = [f"{name}=={version}" for name, version in libraries.items()]
    return "\n".join([heading, *pins, ""]).encode()


def _instructions(plan: Plan, study: Path, lacking: list[str]) -> bytes:
    lines = [
        f"To run the study {plan.name!r} again, install bnlab {plan.needs.libraries['bnlab']} on "
        f"Python {platform.python_version()}. Then, in this folder:",
        "",
        "    pip install -r requirements.txt",
        f"    bnlab run {shlex.quote(f'./{study}')}",
    ]
    if plan.needs.programs:
        lines += ["", "It runs these programs:"]
        for program, versions in plan.needs.programs:
            lines.append(f"- {program}: {versions or 'no versions were recorded'}")
    if lacking:
        lines += ["", "These could not be copied:", *(f"- {words}" for words in lacking)]
    lines += ["", "A file that code opens is here only if the study names it.", ""]
    return "\n".join(lines).encode()
