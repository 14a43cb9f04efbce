"""One admission call, which collects the verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from .host import Host
from .kind import Kind
from .objects import Object
from .reader import Config, Reader
from .selector import selects

Operation = Literal["CREATE", "UPDATE", "DELETE"]
Severity = Literal["deny", "warn", "audit"]


@dataclass(frozen=True)
class Violation:
    rule: str
    severity: Severity
    message: str
    reason: str | None = None
    field: str | None = None


@dataclass
class Verdict:
    violations: list[Violation] = field(default_factory=list)
    audit_annotations: dict[str, str] = field(default_factory=dict)
    patch: list[dict[str, Any]] = field(default_factory=list)

    @property
    def allowed(self) -> bool:
        return all(violation.severity != "deny" for violation in self.violations)


class Review(Reader[Config]):
    """The request is allowed unless a function denies it.

    `request` is the `request` member of the AdmissionReview, with `oldObject` and `userInfo`.
    """

    def __init__(
        self,
        host: Host,
        config: Config,
        now: datetime,
        request: Mapping[str, Any],
        rule: str,
        verdict: Verdict,
    ) -> None:
        super().__init__(host, config, now)
        self.request, self._rule, self._verdict = request, rule, verdict

    def deny(self, message: str, *, field: str | None = None, reason: str | None = None) -> None:
        """Rejects the request. The call goes on, so one verdict can name every fault."""
        self._verdict.violations.append(Violation(self._rule, "deny", message, reason, field))

    def warn(self, message: str) -> None:
        self._verdict.violations.append(Violation(self._rule, "warn", message))

    def audit(self, message: str) -> None:
        self._verdict.violations.append(Violation(self._rule, "audit", message))

    def annotate(self, key: str, value: str) -> None:
        """Adds to the request's entry in the API server's audit log."""
        self._verdict.audit_annotations[key] = value


@dataclass(frozen=True)
class Rule:
    """A `validate` or `mutate` declaration."""

    name: str
    kind: Kind[Object]
    operations: Sequence[Operation]
    function: Callable[[Any, Review[Any]], None]
    mutates: bool
    options: Mapping[str, Any]

    def admits(self) -> dict[str, Any]:
        kind = self.kind
        entry = {"group": kind.group, "resources": [kind.plural], "versions": [kind.version]}
        selector = {"selector": kind.limits["selector"]} if "selector" in kind.limits else {}
        how = {"operations": self.operations, "mutates": self.mutates}
        return {**entry, **how, **selector, **self.options}

    def matches(self, request: Mapping[str, Any]) -> bool:
        """The host calls for a request that any one rule matches, so each looks again."""
        kind, limits = request["kind"], self.kind.limits
        versions = [Object(it) for it in (request.get("object"), request.get("oldObject")) if it]
        namespaces = limits.get("namespaces", ["*"])
        return (
            (kind.get("group", ""), kind["kind"]) == (self.kind.group, self.kind.kind)
            and request["operation"] in self.operations
            and ("*" in namespaces or request.get("namespace") in namespaces)
            and ("names" not in limits or request.get("name") in limits["names"])
            and any(selects(limits.get("selector"), it.labels) for it in versions)
        )
