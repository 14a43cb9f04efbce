"""The conditions in an object's status."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from .schema import encode

# The API server refuses a longer message.
MAX_MESSAGE_BYTES = 32_768
# This is the pattern of `metav1.Condition`.
REASON = re.compile(r"[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?")


def conditions_of(target: Mapping[str, Any]) -> list[dict[str, Any]]:
    return (target.get("status") or {}).get("conditions") or []


def set_condition(
    target: dict[str, Any], stored: Mapping[str, Any], condition: dict[str, Any], now: datetime
) -> None:
    """Sets a condition in `target`. Its time stays as in `stored` unless its status has changed."""
    old = {it["type"]: it for it in conditions_of(stored)}.get(condition["type"], {})
    since = old.get("lastTransitionTime") if old.get("status") == condition["status"] else None
    message = condition["message"].encode()[:MAX_MESSAGE_BYTES].decode(errors="ignore")
    new = old | condition | {"message": message, "lastTransitionTime": since or encode(now)}
    if "generation" in target["metadata"]:
        new["observedGeneration"] = target["metadata"]["generation"]
    by_type = {it["type"]: it for it in conditions_of(target)} | {new["type"]: new}
    target["status"] = (target.get("status") or {}) | {"conditions": list(by_type.values())}
