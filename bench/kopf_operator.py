"""The least that a kopf operator can do: it reads no components, and writes a fixed status."""

import json
import os
from typing import Any

import kopf

STATUS = json.loads(os.environ["STATUS"])


@kopf.on.startup()
async def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.posting.enabled = False


@kopf.on.event("app.k8s.io", "v1beta1", "applications")
async def write_status(status: kopf.Status, patch: kopf.Patch, **_: Any) -> None:
    if not status:
        patch.status.update(STATUS)
