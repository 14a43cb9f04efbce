"""Imports from a zip file in memory, since a running plugin has no files."""

import io
import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

# These need a terminal, a display or other programs.
LEFT_OUT = {"/python/" + name for name in ["config-3.14-wasm32-wasi", "curses", "ensurepip"]} | {
    "/python/" + name for name in ["idlelib", "pydoc_data", "tkinter", "turtledemo", "venv"]
}


def files_in(root: str) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        kept = [it for it in folders if it != "__pycache__" and f"{folder}/{it}" not in LEFT_OUT]
        folders[:] = sorted(kept)
        yield from (f"{folder}/{name}" for name in sorted(names))


def pack(files: Iterable[tuple[str, Path]]) -> bytes:
    """Packs files under these names. The same content always gives the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, file in files:
            archive.writestr(zipfile.ZipInfo(name), file.read_bytes(), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


class Archive(SourceLoader):
    """Finds modules below `roots`, which are folders in the zip file."""

    def __init__(self, packed: bytes, roots: Sequence[str]) -> None:
        self.zip, self.roots = zipfile.ZipFile(io.BytesIO(packed)), roots
        self.top = zipfile.Path(self.zip)
        self.names = set(self.zip.namelist())

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for root in self.roots:
            stem = f"{root}/{name.replace('.', '/')}"
            file = next((it for it in (f"{stem}/__init__.py", f"{stem}.py") if self.has(it)), None)
            # A folder with no `__init__.py` is a package only if it holds code.
            if file or (self.has(f"{stem}/") and self.has_code(stem)):
                spec = ModuleSpec(name, self if file else None, origin=file)
                spec.has_location = file is not None
                if file != f"{stem}.py":
                    spec.submodule_search_locations = [stem]
                return spec
        return None

    def has(self, path: str) -> bool:
        return path.lstrip("/") in self.names

    def has_code(self, folder: str) -> bool:
        prefix = f"{folder.lstrip('/')}/"
        return any(name.startswith(prefix) and name.endswith(".py") for name in self.names)

    def get_filename(self, fullname: str) -> str:
        spec = self.find_spec(fullname)
        if spec is None or spec.origin is None:
            raise ImportError(f"No module named {fullname!r}", name=fullname)
        return spec.origin

    def get_data(self, path: str) -> bytes:
        if not self.has(path):
            raise FileNotFoundError(path)
        return self.zip.read(path.lstrip("/"))

    def get_resource_reader(self, fullname: str) -> "Folder":
        return Folder(self.top / os.path.dirname(self.get_filename(fullname)).lstrip("/"))


class Folder:
    """What `importlib.resources` asks of a loader."""

    def __init__(self, path: zipfile.Path) -> None:
        self.path = path

    def files(self) -> zipfile.Path:
        return self.path
