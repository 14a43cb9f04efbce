"""Runs the hooks of a Metacontroller CompositeController."""

import http.client
import http.server
import io
import json
import runpy
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import cache
from typing import Any, Literal

from .context import Context
from .errors import Invalid
from .kind import Kind
from .objects import Object, group_kind
from .plugin import Plugin

Hook = Callable[[dict[str, Any]], Mapping[str, Any]]
Method = Literal["OnDelete", "InPlace", "Recreate"]


def composite(
    plugin: Plugin[Any],
    parent: Kind[Object],
    children: Mapping[Kind[Object], Method],
    *,
    sync: Hook,
    finalize: Hook | None = None,
    adopt: bool = False,
    resync_period: timedelta | None = None,
) -> None:
    """Declares a controller. `children` maps each kind to its update method.

    With `adopt`, it takes over a child that exists and has no owner.
    """
    methods = {(kind.group, kind.kind): method for kind, method in children.items()}
    if unknown := set(methods.values()) - {"OnDelete", "InPlace", "Recreate"}:
        raise ValueError(f"{min(unknown)} is not supported: use OnDelete, InPlace or Recreate")

    def call(hook: Hook, subject: Object, ctx: Context[Any], finalizing: bool) -> bool:
        def key(child: Object) -> str:
            is_qualified = child.namespace and not subject.namespace
            return f"{child.namespace}/{child.name}" if is_qualified else child.name

        owned = {f"{kind.kind}.{kind.api_version}": ctx.owned(kind) for kind in children}
        observed = {name: {key(it): it.to_json() for it in found} for name, found in owned.items()}
        request = {"parent": subject.to_json(), "children": observed, "finalizing": finalizing}
        response = hook(request | {"related": {}})
        left = {(group_kind(it), key(it)): it for found in owned.values() for it in found}
        for child in map(Object, response.get("children") or []):
            if group_kind(child) not in methods:
                raise Invalid(f"the hook returned a {child['kind']}, which is not in `children`")
            method = methods[group_kind(child)]
            live = left.pop((group_kind(child), key(child)), None)
            if live is None or (method == "InPlace" and not live.deleting):
                ctx.apply(child, adopt=adopt)
            elif method == "Recreate" and not live.deleting and ctx.compare(child) == "outdated":
                ctx.delete(live)
            else:
                ctx.keep(live)
        ctx.then()
        for child in left.values():
            if not child.deleting:
                ctx.delete(child)
        subject["status"] = dict(response.get("status") or {})
        # With no status subresource, this very write would raise the generation.
        if parent.version in ctx.describe(parent.group, parent.kind).status_versions:
            subject["status"]["observedGeneration"] = subject["metadata"].get("generation")
        if (seconds := response.get("resyncAfterSeconds") or 0) > 0:
            ctx.after(timedelta(seconds=seconds))
        return response.get("finalized") is True

    def reconcile(subject: Object, ctx: Context[Any]) -> None:
        call(sync, subject, ctx, False)

    owns, adopted = list(children), [kind.grant("apply", "adopt") for kind in children if adopt]
    plugin.sync(parent, owns=owns, writes=adopted, patches=["/status"], every=resync_period)(
        reconcile
    )
    if finalize:
        plugin.finalize(parent)(lambda subject, ctx: call(finalize, subject, ctx, True))


def webhook(module: str, path: str = "/sync") -> Hook:
    """Returns the hook that a script serves at `path` with `http.server`. No socket is opened."""
    handler = handler_of(module)

    def hook(request: dict[str, Any]) -> Mapping[str, Any]:
        body = json.dumps(request).encode()
        head = f"POST {path} HTTP/1.0\r\nContent-Type: application/json\r\n"
        asked = Connection(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        handler(asked, ("trimtab", 0), None)
        answered: Any = Connection(bytes(asked.sent))
        response = http.client.HTTPResponse(answered)
        response.begin()
        if response.status != 200:
            raise RuntimeError(f"the hook at {path} answered {response.status}")
        answer: Mapping[str, Any] = json.load(response)
        return answer

    return hook


@cache
def handler_of(module: str) -> Any:
    """Runs a script up to the point where it would start its server."""

    class Started(BaseException):
        pass

    def start(_server: Any, _address: Sequence[Any], handler: Any, *_: Any, **__: Any) -> None:
        raise Started(handler)

    server: Any = http.server.HTTPServer
    server.__init__ = start
    try:
        runpy.run_module(module, run_name="__main__")
    except Started as started:
        return type("Quiet", started.args, {"log_request": lambda *_: None})
    finally:
        del server.__init__
    raise ValueError(f"{module} starts no http.server.HTTPServer; pass its function as the hook")


class Connection:
    """As much of a socket as the standard library's HTTP classes use."""

    def __init__(self, received: bytes) -> None:
        self.received, self.sent = received, bytearray()

    def makefile(self, *_: Any) -> io.BytesIO:
        return io.BytesIO(self.received)

    def sendall(self, data: bytes) -> None:
        self.sent += data
