"""What a pass returns to the host."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal

Ownership = Literal["dependent", "tracked", "shared"]
ACTIONS = "apply create delete release merge-patch json-patch evict scale generate send".split()


@dataclass(frozen=True)
class Text:
    """Random text under one key of a Secret. By default it has letters and digits."""

    key: str
    length: int = 32
    alphabet: str | None = None


@dataclass(frozen=True)
class KeyPair:
    """A key pair in PEM, under two keys of a Secret."""

    private_key: str
    public_key: str
    algorithm: Literal["ed25519", "ecdsa-p256"] = "ed25519"


@dataclass(frozen=True)
class Event:
    reason: str
    message: str
    warning: bool = False


@dataclass(frozen=True)
class Metric:
    name: str
    labels: dict[str, str]
    measure: Literal["add", "set"]
    value: float


@dataclass
class Outcome:
    # Each action has an `action`, which is its name in the WIT, and that action's fields.
    steps: list[list[dict[str, Any]]] = field(default_factory=lambda: [[]])
    finalizer: Literal["keep", "hold", "release"] = "keep"
    after: timedelta | None = None
    retry: str | None = None
    events: list[Event] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)
    report: Any = None

    def actions(self, name: str) -> list[dict[str, Any]]:
        """Returns the actions of one name, such as `apply` or `send`, in order."""
        if name not in ACTIONS:
            raise ValueError(f"no action is called `{name}`; there are {', '.join(ACTIONS)}")
        return [action for step in self.steps for action in step if action["action"] == name]
