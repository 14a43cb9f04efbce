"""What the author hears of: log records, and draws on predictable randomness."""

import logging
import os
import random
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

from wit_world.imports import log

from .stack import is_authors

PREDICTABLE = (
    "randomness in a plugin is predictable, and the same in every call. Never make a secret from "
    "it: use `ctx.generate`, and the host makes one that the plugin never sees"
)


class HostLog(logging.Handler):
    """Holds lines back while the build runs the author's module, when there is no host yet."""

    def __init__(self) -> None:
        super().__init__()
        self.pending: list[tuple[log.Level, str]] | None = []
        self.has_warned = False

    def emit(self, record: logging.LogRecord) -> None:
        index = sum(record.levelno >= it for it in (logging.INFO, logging.WARNING, logging.ERROR))
        self.write(log.Level(index), self.format(record))

    def write(self, level: log.Level, message: str) -> None:
        if self.pending is None:
            log.write(level, message)
        else:
            self.pending.append((level, message))

    def connect(self) -> None:
        pending, self.pending = self.pending or [], None
        for level, message in pending:
            self.write(level, message)

    def watch_randomness(self) -> None:
        """`secrets`, `uuid` and the functions of `random` all end in one of these."""
        shared = vars(random)["_inst"]
        sources = [(os, "urandom"), (random, "_urandom")]
        sources += [(it, name) for it in (random, shared) for name in ("random", "getrandbits")]
        for holder, name in sources:
            setattr(holder, name, self.warning_before(getattr(holder, name)))

    def warning_before(self, draw: Callable[..., Any]) -> Callable[..., Any]:
        def warn_and_draw(*arguments: Any) -> Any:
            if not self.has_warned:
                self.has_warned = True
                stack = traceback.walk_stack(None)
                places = (place(*it) for it in stack if is_authors(it[0].f_code.co_filename))
                self.write(log.Level.WARN, next(places, "") + PREDICTABLE)
            return draw(*arguments)

        return warn_and_draw


def place(frame: FrameType, line: int) -> str:
    return f"{frame.f_code.co_filename}:{line}: "
