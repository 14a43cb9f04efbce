"""The reads that both a pass and an admission call can make."""

import json
from datetime import datetime
from typing import Generic, TypeVar

from .host import Host, KindInfo, Query
from .kind import Kind, T
from .objects import reference

Config = TypeVar("Config", covariant=True)


class Reader(Generic[Config]):
    """The host remembers each read, empty answers included, and calls again when one changes."""

    def __init__(self, host: Host, config: Config, now: datetime) -> None:
        self._host = host
        self.config = config
        self.now = now

    def get(self, kind: Kind[T], name: str, namespace: str | None = None) -> T | None:
        """Reads one object, by default in the subject's namespace."""
        text = self._host.get(reference(kind(name, namespace)))
        return None if text is None else kind.read(json.loads(text))

    def find(
        self,
        kind: Kind[T],
        *,
        namespace: str | None = None,
        selector: str | None = None,
        fields: str | None = None,
    ) -> list[T]:
        """Lists objects, by default in every namespace. Selectors are spelt as for kubectl."""
        selector = ",".join(filter(None, [kind.limits.get("selector"), selector])) or None
        query = Query(kind.group, kind.version, kind.kind, namespace, selector)
        return [kind.read(json.loads(text)) for text in self._host.find(query, fields)]

    def describe(self, group: str, kind: str) -> KindInfo:
        return self._host.describe(group, kind)

    def served(self, kind: str) -> list[KindInfo]:
        """Lists the groups that serve a kind of this name."""
        return self._host.served(kind)
