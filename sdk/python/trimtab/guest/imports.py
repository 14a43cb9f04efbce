"""The contract's imports, as the SDK's `Host`."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from componentize_py_types import Err
from wit_world.imports import cluster, endpoints, queries, sources
from wit_world.imports.types import ObjectRef

from ..errors import Denied, InvalidQuery, Unavailable, UnknownKind
from ..host import Artifact, Blob, KindInfo, Query, Response, Standing

T = TypeVar("T")
ERRORS = {
    cluster.ReadError_Denied: Denied,
    cluster.ReadError_UnknownKind: UnknownKind,
    cluster.ReadError_InvalidQuery: InvalidQuery,
    cluster.ReadError_Unavailable: Unavailable,
    sources.FetchError_Denied: Denied,
    sources.FetchError_Invalid: InvalidQuery,
    sources.FetchError_Unavailable: Unavailable,
    sources.FetchError_Failed: Unavailable,
}


def read(what: str, function: Callable[..., T], *arguments: Any) -> T:
    try:
        return function(*arguments)
    except Err as error:
        cause = error.value
    is_unknown = isinstance(cause, cluster.ReadError_UnknownKind)
    why = getattr(cause, "value", "it is not served" if is_unknown else "it is being fetched")
    raise ERRORS[type(cause)](f"cannot read {what}: {why}")


def object_ref(target: Mapping[str, Any]) -> ObjectRef:
    return ObjectRef(target["apiVersion"], target["kind"], target["namespace"], target["name"])


def response(answer: endpoints.Response) -> Response:
    return Response(answer.status, answer.body, dict(answer.headers))


class Imports:
    def get(self, target: Mapping[str, Any]) -> str | None:
        return read(target["kind"], cluster.get, object_ref(target))

    def find(self, query: Query, fields: str | None) -> list[str]:
        asked = cluster.Query(**vars(query))
        if fields:
            return read(query.kind, queries.find, asked, fields)
        return read(query.kind, cluster.find, asked)

    def owned(self, group: str, kind: str) -> list[str]:
        return read(kind, cluster.owned, group, kind)

    def compare(self, wanted: str) -> Standing:
        return cast(Standing, read("the object", cluster.compare, wanted).name.lower())

    def describe(self, group: str, kind: str) -> KindInfo:
        return KindInfo(**vars(read(kind, cluster.describe, group, kind)))

    def served(self, kind: str) -> list[KindInfo]:
        return [KindInfo(**vars(info)) for info in read(kind, cluster.served, kind)]

    def fetch(self, url: str, digest: str | None, interval_ms: int) -> Artifact:
        artifact = read(url, sources.fetch, sources.FetchRequest(url, digest, interval_ms))
        return Artifact(artifact.digest, [Blob(**vars(blob)) for blob in artifact.blobs])

    def http_get(self, endpoint: str, path: str, max_age_ms: int) -> Response:
        return response(read(endpoint, endpoints.get, endpoint, path, max_age_ms))

    def response_to(self, name: str) -> Response | None:
        answer = endpoints.response_to(name)
        return None if answer is None else response(answer)
