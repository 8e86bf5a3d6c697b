"""The folder `rerun`: a copy of what it takes to run a study again elsewhere."""

import json
import platform
import shlex
import shutil
from pathlib import Path

from bnlab.core import limits
from bnlab.core.files import OutputFolder, short_hash
from bnlab.study.document import read_document, to_yaml
from bnlab.study.plan import Plan
from bnlab.study.usage import Usage

_OLD_LEDGER = ".copied.json"  # in place of the marker, with longer hashes


def keep_copy(plan: Plan, out: Path, usage: Usage = frozenset()) -> list[str]:
    """Bring the copy up to date, and say what it lacks. Only our own files are ever replaced.

    `usage` is that of the runs so far, whose workers may have imported more than the plan did.
    """
    path = out / "rerun"
    if plan.folder.is_relative_to(path.resolve()):  # it is the copy that is being run
        return []
    folder = _open(path)
    if folder is None:
        return [f"everything, since {path} is not bnlab's"]
    study = Path(plan.file.name if plan.file else "study.yaml")
    lacking = list(plan.needs.stranded)
    contents = {Path("requirements.txt"): _requirements(plan, usage), study: _study_text(plan)}
    imported = [Path(use.name) for use in sorted(usage) if use.kind == "module" and use.state]
    inside = [place for place in imported if not place.is_absolute() and place.parts[0] != ".."]
    files = {place: plan.folder / place for place in inside} | plan.needs.files
    for place, file in files.items():
        if not file.is_file():
            lacking.append(f"{place}, which is gone")
        elif file.stat().st_size > limits.TABLE_BYTES:
            lacking.append(f"{place}, which is over {limits.TABLE_BYTES:,} bytes")
        elif place != study:
            contents[place] = file.read_bytes()
    readme = Path("README.txt")
    for place in [*contents, readme]:
        if (path / place).is_file() and (path / place).read_bytes() == contents.get(place):
            folder.files[place.as_posix()] = [short_hash(contents[place])]  # whoever put it there
        elif not folder.may_write(place.as_posix()):
            lacking.append(f"{place}, since a file in its place is not as bnlab left it")
            contents.pop(place, None)
    if folder.may_write(readme.name):
        contents.setdefault(readme, _instructions(plan, study, lacking))
    _replace(folder, {place.as_posix(): content for place, content in contents.items()})
    for place in contents.keys() & files.keys():
        shutil.copymode(files[place], path / place)  # a script stays executable
    return lacking


def _open(path: Path) -> OutputFolder | None:
    """None if the folder is someone else's. Its note `copied` names the files of the copy."""
    try:
        folder = OutputFolder(path)
        if (path / _OLD_LEDGER).exists():
            old = dict(json.loads((path / _OLD_LEDGER).read_bytes()))
            folder.files |= {name: [sha[:16] for sha in hashes] for name, hashes in old.items()}
            folder.write({}, copied=list(old))
            (path / _OLD_LEDGER).unlink()
    except (OSError, ValueError, TypeError):
        return None
    return folder if "copied" in folder.notes or not folder.holding("*") else None


def _replace(folder: OutputFolder, contents: dict[str, bytes]) -> None:
    """Put a copy in the place of the last. A report that someone has made beside it stays."""
    stale, root = set(folder.notes.get("copied", [])) - set(contents), folder.path.resolve()
    folder.notes["copied"] = list(contents)
    folder.remove(name for name in stale if (root / name).resolve().is_relative_to(root))
    for name in contents:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    folder.write(contents)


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
