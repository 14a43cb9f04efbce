"""One pass over one subject, which collects the writes that the plugin wants."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, Literal, TypeVar

from .conditions import REASON, set_condition
from .host import Artifact, Host, Refusal, Response, Standing
from .kind import Endpoint, Kind, T
from .objects import Object, group_kind, reference
from .outcome import Event, KeyPair, Metric, Outcome, Ownership, Text
from .patch import merge_diff
from .reader import Config, Reader
from .schema import encode

Json = Mapping[str, Any]
Edited = TypeVar("Edited", bound=Object)
MILLISECOND = timedelta(milliseconds=1)


class Context(Reader[Config]):
    """The host makes the writes after the function returns, so no read sees one of the same pass.

    If the function raises, nothing is written.
    """

    def __init__(
        self,
        host: Host,
        config: Config,
        now: datetime,
        subject: Object,
        refusals: Sequence[Refusal],
        declared: Sequence[Kind[Object]],
    ) -> None:
        super().__init__(host, config, now)
        self.refusals = refusals
        self.outcome = Outcome()
        self._subject = subject
        # This is the subject as it will be stored once the steps so far are written.
        self._stored = subject.to_json()
        self._has_saved = False
        self._cluster_scoped = {(it.group, it.kind) for it in declared if not it.namespaced}
        self._conditions: dict[str, dict[str, Any]] = {}
        self._wanted: set[tuple[tuple[str, str], str | None, str]] = set()
        self._applied: dict[object, Any] = {}

    def owned(self, kind: Kind[T]) -> list[T]:
        """Lists the objects of one kind that this plugin applied or created for this subject."""
        return [kind.read(json.loads(text)) for text in self._host.owned(kind.group, kind.kind)]

    def compare(self, wanted: Json) -> Standing:
        """Says whether an object has landed as wanted. Its health means nothing until it has."""
        return self._host.compare(json.dumps(plain(wanted)))

    def landed(self, wanted: Json) -> Object | None:
        """Returns the live object, if it is as wanted."""
        text = self._host.get(reference(wanted)) if self.compare(wanted) == "current" else None
        return None if text is None else Object(json.loads(text))

    def fetch(
        self, url: str, *, digest: str | None = None, interval: timedelta = timedelta(minutes=5)
    ) -> Artifact:
        """Reads an OCI artifact or a file. It raises `Unavailable` until the host has it."""
        return self._host.fetch(url, digest, interval // MILLISECOND)

    def http_get(
        self, endpoint: Endpoint, path: str, max_age: timedelta = timedelta(minutes=5)
    ) -> Response:
        """Returns a response of 2xx, 404 or 410, and calls again once that is `max_age` old."""
        return self._host.http_get(endpoint.name, path, max_age // MILLISECOND)

    def response_to(self, name: str) -> Response | None:
        """Returns the response to an earlier pass's `http_send`. A restart loses it."""
        return self._host.response_to(name)

    def then(self) -> None:
        """Ends the step. What follows is written only if every earlier write succeeded."""
        if self.outcome.steps[-1]:
            self.outcome.steps.append([])

    def apply(
        self,
        wanted: Json,
        *,
        ownership: Ownership | None = None,
        adopt: bool = False,
        force: bool = True,
    ) -> None:
        """Keeps an object as given, as returning or yielding it does."""
        self.keep(wanted)
        ownership = ownership or self._ownership_of(wanted)
        body, slot = plain(wanted), (len(self.outcome.steps), self._key(wanted))
        # Each would undo the other, in every pass.
        if self._applied.setdefault(slot, body) != body:
            name = f"{body['kind']} {body['metadata']['name']}"
            raise ValueError(f"{name} is returned or applied twice, with different contents")
        self._act("apply", object=body, ownership=ownership, adopt=adopt, force=force)

    def create(
        self, wanted: Json, *, owned: bool = True, random_fields: Sequence[str] = ()
    ) -> None:
        """Makes an object once. The host fills the JSON pointers in `random_fields`."""
        self.keep(wanted)
        ownership = self._ownership_of(wanted) if owned else None
        self._act("create", object=plain(wanted), ownership=ownership, fields=list(random_fields))

    def keep(self, target: Json) -> None:
        """Spares an object from pruning without applying it."""
        self._wanted.add(self._key(target))

    def delete(self, target: Json, *, foreground: bool = False) -> None:
        self.keep(target)
        self._act("delete", target=reference(target), foreground=foreground)

    def release(self, target: Json) -> None:
        """Gives up ownership of an object, and leaves it in place."""
        self.keep(target)
        self._act("release", target=reference(target))

    @contextmanager
    def edit(self, target: Edited) -> Iterator[Edited]:
        """Sends what a `with` block changes in an object other than the subject."""
        before = target.to_json()
        yield target
        if body := merge_diff(before, target.to_json()):
            self.patch(before, body)

    def patch(self, target: Json, body: Json | Sequence[Json]) -> None:
        """Sends a merge patch, or a JSON patch if `body` is a list."""
        name = "merge-patch" if isinstance(body, Mapping) else "json-patch"
        self._act(name, target=reference(target), body=encode(body))

    def evict(self, pod: Json, *, grace_period_seconds: int | None = None) -> None:
        """Evicts a Pod. While a budget forbids that, it is refused as `TooManyRequests`."""
        self._act("evict", target=reference(pod), grace_period_seconds=grace_period_seconds)

    def scale(self, target: Json, replicas: int) -> None:
        self._act("scale", target=reference(target), replicas=replicas)

    def generate(self, secret: Json, *values: Text | KeyPair) -> None:
        """Has the host add the values that a Secret lacks. The plugin never sees them."""
        self._act("generate", target=reference(secret), values=values)

    def http_send(
        self,
        endpoint: Endpoint,
        method: Literal["POST", "PUT", "PATCH", "DELETE"],
        path: str,
        body: Any = None,
        *,
        name: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Stages a write. A `body` that is no string is sent as JSON.

        Each pass that calls this sends it again, so look first whether it is still needed.
        """
        text = body if body is None or isinstance(body, str) else compact(body)
        request = {"method": method, "path": path, "headers": dict(headers or {}), "body": text}
        self._act("send", name=name or f"{method} {path}", endpoint=endpoint.name, **request)

    def condition(
        self, type_: str, status: bool | str | None, reason: str, message: str = ""
    ) -> None:
        """Sets a condition of the subject. A `status` of None is Unknown, and "False" is False."""
        text = (
            "Unknown"
            if status is None
            else str(status if isinstance(status, str) else bool(status))
        )
        if text not in ("True", "False", "Unknown"):
            raise ValueError(
                "a condition's status is True, False, None, or Kubernetes' word for one"
            )
        if not REASON.fullmatch(reason):
            raise ValueError("a condition's reason is one CamelCase word; a message may follow it")
        condition = {"type": type_, "status": text, "reason": reason, "message": message}
        self._conditions[type_] = condition

    def save(self) -> None:
        """Writes the subject's edits and conditions so far in this step, and not only at the end."""
        self._has_saved = True
        self._store(self._edited())

    def after(self, delay: timedelta) -> None:
        """Asks to be called again even if nothing changes. The earliest such request wins."""
        if not isinstance(delay, timedelta):
            raise TypeError("`after` needs a timedelta, such as timedelta(seconds=30)")
        earlier = self.outcome.after
        self.outcome.after = max(timedelta(), delay if earlier is None else min(delay, earlier))

    def has_reached(self, time: datetime) -> bool:
        """Says whether `time` has come. If it has not, asks to be called again when it does."""
        if time > self.now:
            self.after(time - self.now)
        return time <= self.now

    def retry(self, why: str) -> None:
        """Counts the pass as a failure. Unlike an exception, this still makes the writes."""
        self.outcome.retry = why

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        self.outcome.events.append(Event(reason, message, warning))

    def count(self, name: str, amount: float = 1, **labels: str) -> None:
        self.outcome.metrics.append(Metric(name, labels, "add", amount))

    def gauge(self, name: str, value: float, **labels: str) -> None:
        self.outcome.metrics.append(Metric(name, labels, "set", value))

    def report(self, findings: Any) -> None:
        """Sets what `trimtab call` shows. It is never written to the cluster."""
        self.outcome.report = encode(findings)

    def _act(self, action: str, **fields: Any) -> None:
        self.outcome.steps[-1].append({"action": action, **fields})

    def _key(self, target: Json) -> tuple[tuple[str, str], str | None, str]:
        kind, metadata = group_kind(target), target["metadata"]
        namespace = metadata.get("namespace") or self._subject.namespace
        return kind, None if kind in self._cluster_scoped else namespace, metadata["name"]

    def _ownership_of(self, target: Json) -> Ownership:
        """An owner reference cannot leave a namespaced owner's namespace."""
        return "dependent" if self._subject.namespace in (None, self._key(target)[1]) else "tracked"

    def _edited(self) -> dict[str, Any]:
        edited = self._subject.to_json()
        for condition in self._conditions.values():
            set_condition(edited, self._stored, condition, self.now)
        return edited

    def _store(self, edited: dict[str, Any]) -> None:
        if body := merge_diff(self._stored, edited):
            self.patch(self._stored, body)
        self._stored = edited


def plain(wanted: Json) -> Any:
    return wanted.to_json() if isinstance(wanted, Object) else encode(dict(wanted))


def compact(body: Any) -> str:
    return json.dumps(encode(body), separators=(",", ":"))
