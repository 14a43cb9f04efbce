"""Uses every part of the Python SDK. ../../typescript is its twin, and both pass the same cases."""

import importlib
import logging
import random
import secrets
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from importlib import resources
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import iso8601
from trimtab import (
    Context,
    CustomKind,
    Endpoint,
    Invalid,
    KeyPair,
    Kind,
    Object,
    Plugin,
    Resource,
    Review,
    Schema,
    Text,
)
from trimtab.kinds import ConfigMap, Deployment, Node, Pod, Secret, Service
from trimtab.metacontroller import composite, webhook

plugin = Plugin("scripted", "1")


@dataclass
class Spec:
    pages: list[str]
    max_size: Annotated[int, Schema(minimum=1)] = 10
    tier: Literal["gold", "tin"] = "tin"
    port: int | str | None = None
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Status:
    page_count: int | None = None


Site = CustomKind("test.example/v1", "Site", Spec, Status)


@plugin.sync(Site, owns=[ConfigMap])
def site(site: Resource[Spec, Status], ctx: Context[None]) -> Iterator[Object]:
    pages = [ConfigMap(page, data={"size": str(site.spec.max_size)}) for page in site.spec.pages]
    yield from pages
    site.status.page_count = len(pages)
    ctx.condition("Ready", all(ctx.landed(page) for page in pages), "Pages")


def act(ctx: Context[None]) -> None:
    secret = Secret("keys")
    ctx.apply(secret)
    ctx.generate(secret, Text("pin", 4, "ab"), KeyPair("private", "public"))
    ctx.create(ConfigMap("once"))
    ctx.then()
    ctx.scale(Deployment("web"), 3)
    for pod in ctx.find(Pod, fields="spec.nodeName=a"):
        ctx.evict(pod, grace_period_seconds=5)
    ctx.patch(ConfigMap("other"), [{"op": "add", "path": "/data", "value": {"a": "b"}}])
    ctx.release(ConfigMap("old"))
    ctx.http_send(service, "PUT", "/a", {"b": 1})
    ctx.after(timedelta(minutes=2))
    ctx.event("Acted", "it acted")
    ctx.count("acts", kind="all")


def mistake(subject: Object) -> Any:
    return subject["missing"]["field"]  # The mistake.


def refuse() -> None:
    raise Invalid("not like this")


service = Endpoint("service", ["GET", "PUT"])
SUMMER = "2030-07-01T12:00:00+0000"
PROBES: dict[str, Callable[[Object, Context[None]], Any]] = {
    "act": lambda _, ctx: act(ctx),
    "mistake": lambda subject, _: mistake(subject),
    "invalid": lambda *_: refuse(),
    "denied": lambda _, ctx: ctx.get(Node, "a"),
    "fetch": lambda _, ctx: ctx.fetch("https://files.example/a"),
    "describe": lambda _, ctx: [ctx.describe("", "Pod").plural, len(ctx.served("Deployment"))],
    "zone": lambda *_: (
        datetime.strptime(SUMMER, "%Y-%m-%dT%H:%M:%S%z").astimezone(ZoneInfo("Asia/Kolkata"))
    ).strftime("%H:%M"),
    "now": lambda *_: datetime.now().year,
    "log": lambda *_: logging.getLogger("probe").warning("logged %d", 1),
    "library": lambda *_: [
        "bücher.example".encode("idna").decode(),
        importlib.import_module("c" + "sv").QUOTE_ALL,
        iso8601.parse_date(SUMMER).month,
        resources.files("texts").joinpath("note.txt").read_text(),
    ],
    "random": lambda *_: random.choice("ab"),
    "token": lambda *_: secrets.token_hex(),
    "uuid": lambda *_: str(uuid.uuid4()),
}


@plugin.sync(
    Kind("test.example/v1", "Probe"),
    reads=[Pod],
    writes=[
        Secret.grant("apply", "generate"),
        ConfigMap.grant("create", "patch"),
        Deployment.grant("scale"),
        Pod.grant("evict"),
    ],
    endpoints=[service],
    fetches=True,
)
def probe(subject: Object, ctx: Context[None]) -> None:
    ctx.report(PROBES[subject.name](subject, ctx))


@plugin.mutate(Service, paths=["/metadata/labels"])
def default_team(service: Object, _: Review[None]) -> None:
    service["metadata"].setdefault("labels", {}).setdefault("example.com/team", "none")


@plugin.validate(Service.within(selector="example.com/team in (none)"))
def no_node_ports(service: Object, review: Review[None]) -> None:
    if service["spec"].get("type") == "NodePort":
        review.deny("only a team may open a node port", field="spec.type")


composite(
    plugin,
    Kind("test.example/v1", "Shelf"),
    {ConfigMap: "InPlace", Secret: "OnDelete", Pod: "Recreate"},
    sync=webhook("hook"),
    finalize=webhook("hook", "/finalize"),
    adopt=True,
)
