"""Loads the author's code into the interpreter.

Starting the interpreter takes the build many seconds. So a draft is an interpreter that was started
once, with a slot in its memory, and each edit only overwrites the slot in a copy of the file.
"""

import importlib
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..plugin import Plugin
from .archive import Archive, files_in, pack

# The build's staging folder is mounted here while the interpreter starts.
STAGE = "/0"
SETTINGS = "trimtab-build.json"
PROJECT = "trimtab-project.zip"
LENGTH_BYTES = 4


def empty_slot(size: int) -> bytearray:
    """No byte is zero, so the slot is one run of bytes in the component's file."""
    slot, mark = bytearray(b"\xff") * size, b"trimtab: the project goes here"
    slot[: len(mark)] = mark
    return slot


class Project:
    def __init__(self) -> None:
        """Runs during the build, while there still are files."""
        settings = json.loads(Path(STAGE, SETTINGS).read_text())
        # Whatever else is installed on the builder's machine is no dependency.
        sys.path[:] = ["/python", "/world", STAGE, "/bundled"]
        files = [it for root in ("/python", STAGE) for it in files_in(root)]
        library = pack((it.lstrip("/"), Path(it)) for it in files if not it.endswith(PROJECT))
        self.position = len(sys.meta_path) - 1
        sys.meta_path.insert(self.position, Archive(library, ["/python", STAGE]))
        for module in settings["modules"]:
            # If the plugin does import it, the error is reported with the author's line.
            with suppress(Exception):
                importlib.import_module(module)
        self.slot = empty_slot(settings["slot"]) if settings["slot"] else None
        self.plugin: Plugin[Any] | None = None

    def load(self) -> Plugin[Any]:
        if self.plugin is None:
            if self.slot is None:
                packed = Path(STAGE, PROJECT).read_bytes()
            else:
                end = LENGTH_BYTES + int.from_bytes(self.slot[:LENGTH_BYTES])
                packed = bytes(self.slot[LENGTH_BYTES:end])
            sys.meta_path.insert(self.position, Archive(packed, ["src"]))
            plugin = getattr(importlib.import_module("app"), "plugin", None)
            if not isinstance(plugin, Plugin):
                raise TypeError("src/app.py must have a `plugin` that is a trimtab.Plugin")
            self.plugin = plugin
        return self.plugin
