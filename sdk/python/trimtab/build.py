"""Builds a project's `src/app.py` into a component: python -m trimtab.build -o FILE [FOLDER]."""

import argparse
import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from collections.abc import Iterator
from importlib import metadata, resources
from pathlib import Path

from .guest.archive import files_in, pack
from .guest.project import LENGTH_BYTES, PROJECT, SETTINGS, empty_slot

SDK = Path(__file__).parent
WORLD = "extended-plugin"
GUEST_PYTHON = "3.14"
SMALLEST_SLOT = 64 << 10
KEPT_INTERPRETERS = 8
ENTRY = "from trimtab.guest.exports import Admission, Lifecycle, Reconciler\n"
IMPORT = re.compile(r"^\s*(?:from\s+([\w.]+)\s+)?import\s+(\([^)]*\)|.*)", re.MULTILINE)
# Every interpreter has these loaded, so that most projects and most edits share one.
COMMON = """
    __future__ _strptime abc base64 collections collections.abc contextlib copy dataclasses datetime
    encodings.idna encodings.utf_8_sig enum fnmatch functools hashlib importlib importlib.resources
    ipaddress itertools json logging math operator os pathlib random re secrets string textwrap
    trimtab trimtab.kinds typing tzdata.zoneinfo urllib urllib.parse uuid zoneinfo
""".split()


class BuildError(Exception):
    pass


def install_dependencies(project: Path) -> Path:
    """Makes `build/packages` hold the `dependencies` of pyproject.toml, and returns that folder."""
    settings, folder = project / "pyproject.toml", project / "build/packages"
    try:
        table = tomllib.loads(settings.read_text("utf-8-sig")) if settings.exists() else {}
    except ValueError as error:
        raise BuildError(f"{settings}: {error}") from None
    listed = table.get("project", {}).get("dependencies", [])
    wanted = [it for it in listed if not re.match(r"trimtab[-_.]sdk(?![\w.-])", it, re.IGNORECASE)]
    record = folder / "dependencies.json"
    if record.exists() and record.read_text() == json.dumps(wanted):
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    pure = ["--only-binary=:all:", "--platform=any", f"--python-version={GUEST_PYTHON}"]
    command = [*pip, *pure, "--no-compile", "--target=build/packages", "--", *wanted]
    if wanted and subprocess.run(command, cwd=project).returncode:
        raise BuildError(
            f"cannot install the dependencies in {settings}, which must be pure Python"
        )
    record.write_text(json.dumps(wanted))
    return folder


def imported_modules(sources: list[Path], packages: Path) -> Iterator[str]:
    """Yields what the sources import from elsewhere, for the interpreter to load beforehand.

    This Python may be too old to parse them, and a module that is missed only loads later.
    """
    roots = [Path(sysconfig.get_path("stdlib")), SDK.parent, packages]
    for source in sources:
        for package, names in IMPORT.findall(source.read_text("utf-8-sig", "replace")):
            for name in re.findall(r"(?:^|[,(])\s*([\w.]+)", names):
                for module in [package, f"{package}.{name}"] if package else [name]:
                    stems = [root.joinpath(*module.split(".")) for root in roots]
                    is_file = any(it.is_dir() or it.with_suffix(".py").exists() for it in stems)
                    if is_file and not module.startswith("."):
                        yield module


def stage(folder: Path, packages: Path, modules: list[str], slot: int) -> None:
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(packages, folder, ignore=caches, dirs_exist_ok=True)
    shutil.copytree(SDK, folder / "trimtab", ignore=caches)
    if not (folder / "tzdata").exists():
        shutil.copytree(str(resources.files("tzdata")), folder / "tzdata", ignore=caches)
    (folder / "trimtab_entry.py").write_text(ENTRY)
    (folder / SETTINGS).write_text(json.dumps({"modules": modules, "slot": slot}))


def componentize(folder: Path, output: Path) -> None:
    tool = Path(sysconfig.get_path("scripts"), "componentize-py")
    world = ["--quiet", "-d", str(SDK / "guest/plugin.wit"), "-w", WORLD]
    command = [str(tool), *world, "componentize", "trimtab_entry", "-p", str(folder)]
    ran = subprocess.run([*command, "-o", str(output)], stderr=subprocess.PIPE, text=True)
    if ran.returncode:
        # The interpreter's own words come before the WebAssembly backtrace.
        words = ran.stderr.split("Caused by:")[0].split("AssertionError: ", 1)[-1].strip()
        raise BuildError(words or ran.stderr)


def interpreter(folder: Path) -> bytes:
    """Returns the component for what is staged, from the user's cache if it was built before."""
    digest = hashlib.sha256(metadata.version("componentize-py").encode())
    for file in map(Path, files_in(str(folder))):
        digest.update(f"{file.relative_to(folder)} {file.stat().st_size}".encode())
        digest.update(file.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "trimtab-sdk")
    cache.mkdir(parents=True, exist_ok=True)
    cached = cache / f"{digest.hexdigest()}.wasm"
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not cached.exists():
            print("Building the interpreter, once for these imports", file=sys.stderr)
            componentize(folder, cache / "partial")
            (cache / "partial").replace(cached)
        cached.touch()
        for old in sorted(cache.glob("*.wasm"), key=os.path.getmtime)[:-KEPT_INTERPRETERS]:
            old.unlink()
        return cached.read_bytes()


def build(project: Path, output: Path, draft: bool) -> None:
    if not (project / "src/app.py").exists():
        raise BuildError(f"{project / 'src/app.py'} does not exist")
    found = [Path(it).relative_to(project) for it in files_in(str(project / "src"))]
    # An editor's hidden files are not the plugin's, and some are links to nowhere.
    names = [it for it in found if not any(part.startswith(".") for part in it.parts)]
    packed = pack((it.as_posix(), project / it) for it in names)
    packages = install_dependencies(project)
    sources = [project / it for it in names if it.suffix == ".py"]
    modules = sorted({*COMMON, *imported_modules(sources, packages)})
    filled = len(packed).to_bytes(LENGTH_BYTES) + packed
    slot = max(SMALLEST_SLOT, 1 << len(filled).bit_length()) if draft else 0
    output.parent.mkdir(parents=True, exist_ok=True)
    # The file is moved into place, since a running controller may be following it.
    partial = output.with_name(f"{output.name}.new")
    with tempfile.TemporaryDirectory() as scratch:
        stage(Path(scratch), packages, modules, slot)
        if draft:
            before, *after = interpreter(Path(scratch)).split(empty_slot(slot))
            if len(after) != 1:
                raise BuildError("the interpreter has no one slot for the code; omit --draft")
            partial.write_bytes(before + filled.ljust(slot, b"\0") + after[0])
        else:
            Path(scratch, PROJECT).write_bytes(packed)
            componentize(Path(scratch), partial)
    partial.replace(output)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m trimtab.build", description=__doc__)
    parser.add_argument("project", nargs="?", type=Path, default=Path(), metavar="FOLDER")
    parser.add_argument("-o", "--output", type=Path, help="if absent, only install dependencies")
    parser.add_argument("--draft", action="store_true", help="build at once; each call is slower")
    arguments = parser.parse_args()
    try:
        if arguments.output:
            build(arguments.project, arguments.output, arguments.draft)
        else:
            install_dependencies(arguments.project)
    except (BuildError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
