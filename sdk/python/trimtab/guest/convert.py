"""An outcome and a verdict, as the contract's types.

The bindings abort on a value of the wrong type, so what the author gave is converted here.
"""

import json
import math
import operator
from typing import Any

from wit_world.exports import admission
from wit_world.exports import reconciler as wit
from wit_world.imports import actions, endpoints

from ..outcome import KeyPair, Outcome, Text
from ..review import Verdict
from .imports import object_ref


def dumps(value: Any) -> str:
    return json.dumps(value, allow_nan=False)


def u32(value: int) -> int:
    if not 0 <= operator.index(value) < 1 << 32:
        raise ValueError(f"{value} is out of range")
    return value


def optional(text: Any) -> str | None:
    return None if text is None else str(text)


def outcome(given: Outcome) -> wit.Outcome:
    steps = [
        [converted for it in step if (converted := action(index, it))]
        for index, step in enumerate(given.steps)
    ]
    next_: wit.Next = wit.Next_OnChange()
    if given.retry is not None:
        next_ = wit.Next_Retry(str(given.retry))
    elif given.after is not None:
        next_ = wit.Next_AfterMs(math.ceil(given.after.total_seconds() * 1000))
    events = [wit.Event(bool(it.warning), str(it.reason), str(it.message)) for it in given.events]
    metrics = [
        wit.Metric(
            str(it.name),
            [(key, str(value)) for key, value in it.labels.items()],
            (wit.Measure_Add if it.measure == "add" else wit.Measure_Set)(float(it.value)),
        )
        for it in given.metrics
    ]
    report = None if given.report is None else dumps(given.report)
    finalizer = wit.Finalizer[given.finalizer.upper()]
    return wit.Outcome(steps, finalizer, next_, events, metrics, report)


def action(step: int, it: dict[str, Any]) -> wit.Action | None:
    """Returns the action, or else stages it."""
    match it["action"]:
        case "apply":
            ownership = wit.Ownership[it["ownership"].upper()]
            adopt, force = bool(it["adopt"]), bool(it["force"])
            return wit.Action_Apply(wit.Desired(dumps(it["object"]), ownership, adopt, force))
        case "create":
            owner = it["ownership"] and wit.Ownership[it["ownership"].upper()]
            return wit.Action_Create(wit.Creation(dumps(it["object"]), owner, it["fields"]))
        case "merge-patch":
            return wit.Action_MergePatch(wit.Patch(object_ref(it["target"]), dumps(it["body"])))
        case "json-patch":
            return wit.Action_JsonPatch(wit.Patch(object_ref(it["target"]), dumps(it["body"])))
        case "delete":
            return wit.Action_Delete(wit.Deletion(object_ref(it["target"]), bool(it["foreground"])))
        case "release":
            return wit.Action_Release(object_ref(it["target"]))
        case "evict":
            grace = it["grace_period_seconds"]
            actions.evict(step, object_ref(it["target"]), None if grace is None else u32(grace))
        case "scale":
            actions.scale(step, object_ref(it["target"]), u32(it["replicas"]))
        case "generate":
            actions.generate(step, object_ref(it["target"]), list(map(generated, it["values"])))
        case "send":
            method = endpoints.Method[it["method"]]
            headers = [(key, str(value)) for key, value in it["headers"].items()]
            name, path = str(it["name"]), str(it["path"])
            write = endpoints.Write(name, it["endpoint"], method, path, headers, it["body"])
            endpoints.send(step, write)
    return None


def generated(value: Text | KeyPair) -> actions.Generated:
    if isinstance(value, Text):
        text = actions.Text(str(value.key), u32(value.length), optional(value.alphabet))
        return actions.Generated_Text(text)
    algorithm = actions.Algorithm[value.algorithm.upper().replace("-", "_")]
    return actions.Generated_KeyPair(
        actions.KeyPair(value.private_key, value.public_key, algorithm)
    )


def verdict(given: Verdict) -> admission.Verdict:
    violations = [
        admission.Violation(
            it.rule,
            admission.Severity[it.severity.upper()],
            str(it.message),
            optional(it.reason),
            optional(it.field),
        )
        for it in given.violations
    ]
    annotations = [(str(key), str(value)) for key, value in given.audit_annotations.items()]
    return admission.Verdict(violations, annotations, dumps(given.patch) if given.patch else None)
