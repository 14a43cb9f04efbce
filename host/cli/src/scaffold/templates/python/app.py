"""Keeps a PodDisruptionBudget beside each Deployment that asks for one and has a pod to spare."""

from dataclasses import dataclass
from typing import Annotated

from trimtab import Context, Object, Plugin, Schema
from trimtab.kinds import Deployment, PodDisruptionBudget


@dataclass
class Config:
    # A budget of 0 would block every drain.
    max_unavailable: Annotated[int, Schema(minimum=1)] = 1


plugin = Plugin("{{name}}", "0.1.0", Config)


@plugin.sync(Deployment, owns=[PodDisruptionBudget])
def budget(deployment: Object, ctx: Context[Config]) -> Object | None:
    spec = deployment["spec"]
    if deployment.labels.get("example.com/budget") != "true" or spec.get("replicas", 1) < 2:
        # A budget that an earlier pass returned is deleted.
        return None
    wanted = {"maxUnavailable": ctx.config.max_unavailable, "selector": spec["selector"]}
    return PodDisruptionBudget(deployment.name, spec=wanted)
