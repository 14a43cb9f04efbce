"""What a call can ask of its host: trimtab in a component, or `trimtab.testing` in a test."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Standing = Literal["absent", "foreign", "outdated", "current"]


@dataclass(frozen=True)
class Query:
    group: str
    version: str
    kind: str
    namespace: str | None
    selector: str | None


@dataclass(frozen=True)
class KindInfo:
    group: str
    versions: list[str]
    plural: str
    namespaced: bool
    status_versions: list[str]


@dataclass(frozen=True)
class Refusal:
    """A write that was refused in the previous pass over this subject."""

    kind: str
    namespace: str | None
    name: str
    reason: str
    message: str


@dataclass(frozen=True)
class Response:
    status: int
    body: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Blob:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Artifact:
    digest: str
    blobs: list[Blob]


class Host(Protocol):
    def get(self, target: Mapping[str, Any]) -> str | None: ...
    def find(self, query: Query, fields: str | None) -> list[str]: ...
    def owned(self, group: str, kind: str) -> list[str]: ...
    def compare(self, wanted: str) -> Standing: ...
    def describe(self, group: str, kind: str) -> KindInfo: ...
    def served(self, kind: str) -> list[KindInfo]: ...
    def fetch(self, url: str, digest: str | None, interval_ms: int) -> Artifact: ...
    def http_get(self, endpoint: str, path: str, max_age_ms: int) -> Response: ...
    def response_to(self, name: str) -> Response | None: ...
