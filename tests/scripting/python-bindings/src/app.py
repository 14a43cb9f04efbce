"""The Python template of trimtab 0.1, which uses the raw bindings and no SDK."""

import json
from typing import Any

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import reconciler as wit
from wit_world.imports import cluster
from wit_world.imports.types import ObjectRef

WANTED = "example.com/budget"

MANIFEST = {
    "manifestVersion": 1,
    "name": "budgets",
    "version": "0.1.0",
    "reconciles": [{"group": "apps", "kind": "Deployment"}],
    "writes": [{"group": "policy", "kind": "PodDisruptionBudget", "verbs": ["apply", "delete"]}],
}

# Every call starts from memory as `configure` left it.
settings = {"maxUnavailable": 1}


class Lifecycle(exports.Lifecycle):
    def configure(self, config: str) -> str:
        for key, value in json.loads(config).items():
            if key not in settings:
                raise Err(f"unknown field `{key}`")
            settings[key] = value
        if type(settings["maxUnavailable"]) is not int or settings["maxUnavailable"] < 1:
            raise Err("maxUnavailable must be 1 or more, or it would block every drain")
        return json.dumps(MANIFEST)


class Reconciler(exports.Reconciler):
    def reconcile(self, request: wit.Request) -> wit.Outcome:
        deployment = json.loads(request.subject)
        labels = deployment["metadata"].get("labels", {})
        if labels.get(WANTED) == "true" and deployment["spec"].get("replicas", 1) > 1:
            actions = [apply(budget_for(deployment))]
        else:
            owned = cluster.owned("policy", "PodDisruptionBudget")
            actions = [delete(json.loads(budget)) for budget in owned]
        return wit.Outcome(
            steps=[actions],
            finalizer=wit.Finalizer.KEEP,
            next=wit.Next_OnChange(),
            events=[],
            metrics=[],
            report=None,
        )


def budget_for(deployment: dict[str, Any]) -> dict[str, Any]:
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": deployment["metadata"]["name"]},
        "spec": {
            "maxUnavailable": settings["maxUnavailable"],
            "selector": deployment["spec"]["selector"],
        },
    }


def apply(wanted: dict[str, Any]) -> wit.Action:
    """Keeps an object as given, repairs its drift, and lets it go with the subject."""
    desired = wit.Desired(json.dumps(wanted), wit.Ownership.DEPENDENT, adopt=False, force=True)
    return wit.Action_Apply(desired)


def delete(owned: dict[str, Any]) -> wit.Action:
    metadata = owned["metadata"]
    target = ObjectRef(
        owned["apiVersion"], owned["kind"], metadata.get("namespace"), metadata["name"]
    )
    return wit.Action_Delete(wit.Deletion(target, foreground=False))
