"""Differences between JSON values. As in Kubernetes, null and absent are the same."""

from collections.abc import Iterator
from typing import Any


def merge_diff(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """Returns the RFC 7386 patch that turns `before` into `after`."""
    changes: dict[str, Any] = {}
    for key in before | after:
        old, new = before.get(key), after.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            if inner := merge_diff(old, new):
                changes[key] = inner
        elif old != new:
            changes[key] = new
    return changes


def merge(target: dict[str, Any], patch: dict[str, Any]) -> None:
    for key, value in patch.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict) and isinstance(target.get(key), dict):
            merge(target[key], value)
        else:
            target[key] = value


def json_patch(before: Any, after: Any, path: str = "") -> Iterator[dict[str, Any]]:
    """Yields the RFC 6902 operations that turn `before` into `after`."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            at = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
            if key not in after:
                yield {"op": "remove", "path": at}
            elif key not in before:
                yield {"op": "add", "path": at, "value": after[key]}
            else:
                yield from json_patch(before[key], after[key], at)
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from json_patch(old, new, f"{path}/{index}")
    elif before != after:
        yield {"op": "replace", "path": path, "value": after}
