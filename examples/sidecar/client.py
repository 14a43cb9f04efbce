"""Asks the trimtab sidecar how healthy a Deployment is. It needs only the standard library."""

import json
import os
import sys
import urllib.error
import urllib.request
from typing import Any

URL = os.environ.get("TRIMTAB_URL", "http://127.0.0.1:8484")
# The sidecar is on loopback, so a proxy from the environment must not be used.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def reconcile(plugin: str, subject: dict[str, Any]) -> Any:
    request = urllib.request.Request(
        f"{URL}/v1/plugins/{plugin}/reconcile",
        data=json.dumps({"subject": subject}).encode(),
        headers={"Content-Type": "application/json"},
    )
    if token := os.environ.get("TRIMTAB_TOKEN"):
        request.add_header("Authorization", f"Bearer {token}")
    try:
        with OPENER.open(request, timeout=60) as response:
            outcome = json.load(response)
    except urllib.error.HTTPError as refusal:
        sys.exit(json.load(refusal)["error"]["message"])
    if "failure" in outcome:
        sys.exit(outcome["failure"]["message"])
    return outcome


def main() -> None:
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web", "generation": 1},
        "spec": {"replicas": 3},
        "status": {
            "observedGeneration": 1,
            "replicas": 3,
            "updatedReplicas": 3,
            "readyReplicas": 3,
            "availableReplicas": 3,
        },
    }
    print("web is", reconcile("app-state", deployment)["report"]["state"])


if __name__ == "__main__":
    main()
