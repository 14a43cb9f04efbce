"""Where in the author's code an exception came from."""

import traceback

from ..errors import Invalid


def is_authors(filename: str) -> bool:
    return filename.startswith("src/")


def describe(error: BaseException) -> str:
    """Gives the message and the author's lines, and no source, since a cluster's users read it."""
    if isinstance(error, Invalid):
        return str(error)
    frames = [(it.f_code.co_filename, line) for it, line in traceback.walk_tb(error.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError) and is_authors(error.filename or ""):
        frames, message = [(error.filename or "", error.lineno or 0)], error.msg
    # A recursion names each of its lines once.
    places = [*dict.fromkeys(f"{file}:{line}" for file, line in frames[::-1] if is_authors(file))]
    first, *rest = f"{type(error).__name__}: {message}".splitlines()
    head = f"{first} ({places[0]})" if places else first
    return "\n".join([head, *rest, *(f"  called from {place}" for place in places[1:])])
