"""Runs kAppNav's status fixtures, and compares the annotations with what its tests expect."""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

VALUE = "kappnav.status.value"
LEAVES = ["details-app", "ratings-app", "details-v1", "ratings-v1", "details", "ratings"]
LOOP = ["loop2A-app", "loop2B-app", *LEAVES]
NAMESPACES = ["ns1_anno_application", "ns3_deployment", "ns4_deployment"]


@dataclass(frozen=True)
class Scenario:
    claim: str
    fixtures: list[str]
    # The value expected of each `namespace/name`, or None for no annotation.
    expected: dict[str, str | None]
    # Upstream's tests dictate a leaf's status. Here it follows from how many of 2 Pods are up.
    available: dict[str, int] = field(default_factory=dict)


def loops(value: str) -> dict[str, str | None]:
    return {"default/loop2A": value, "default/loop2B": value}


SCENARIOS = [
    Scenario("a cycle of healthy Applications is Normal", LOOP, loops("Normal")),
    Scenario(
        "a Warning reaches both ends of a cycle",
        LOOP,
        loops("Warning") | {"default/details-app": "Warning", "default/ratings-app": "Normal"},
        {"details-v1": 1},
    ),
    Scenario(
        "a Problem outranks a Warning at both ends of a cycle",
        LOOP,
        loops("Problem") | {"default/details-app": "Warning", "default/ratings-app": "Problem"},
        {"details-v1": 1, "ratings-v1": 0},
    ),
    Scenario(
        "an Application that selects itself takes the status of its children",
        ["bookinfo", *LEAVES],
        {"default/bookinfo": "Warning", "default/ratings-v1": "Warning"},
        {"ratings-v1": 1},
    ),
    Scenario(
        "components come from the annotated namespaces and no others",
        NAMESPACES,
        {"ns1/a-app": "Normal", "ns3/a-deployment": "Normal", "ns4/a-deployment": None},
    ),
]


def load(folder: Path, name: str, available: dict[str, int]) -> dict[str, Any]:
    fixture: dict[str, Any] = json.loads((folder / f"{name}.json").read_bytes())
    if name in available:
        fixture["spec"]["replicas"] = 2
        fixture["status"] |= {"replicas": 2, "availableReplicas": available[name]}
    return fixture


def annotated(trimtab: str, folder: Path, scenario: Scenario) -> dict[str, str | None]:
    settings = load(folder, "kappnav-config", {})
    objects = [load(folder, name, scenario.available) for name in scenario.fixtures]
    kappnav = {"enabled": True, "configNamespace": settings["metadata"]["namespace"]}
    config = {"componentNamespaces": ["*"], "kappnav": kappnav}
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump({"plugins": {"app-state": {"config": config}}}, file)
        file.flush()
        run = subprocess.run(
            [trimtab, "run", "-f", "-", "-c", file.name, "-o", "json"],
            input=json.dumps({"apiVersion": "v1", "kind": "List", "items": [settings, *objects]}),
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
    if run.returncode != 0:
        sys.exit(f"{scenario.claim}: trimtab exited with {run.returncode}\n{run.stderr}")
    return {
        f"{meta.get('namespace')}/{meta['name']}": meta.get("annotations", {}).get(VALUE)
        for meta in (item["metadata"] for item in json.loads(run.stdout)["items"])
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trimtab", required=True, help="the binary")
    parser.add_argument("--corpus", required=True, type=Path, help="the folder of upstream/")
    arguments = parser.parse_args()

    passed = 0
    for scenario in SCENARIOS:
        found = annotated(
            arguments.trimtab, arguments.corpus / "upstream/kappnav/test_data", scenario
        )
        values = {name: found.get(name, "no such object") for name in scenario.expected}
        if values == scenario.expected:
            passed += 1
        else:
            print(f"not true that {scenario.claim}: {values}, expected {scenario.expected}")
    print(f"kAppNav status: {passed}/{len(SCENARIOS)} scenarios give the expected values")
    sys.exit(0 if passed == len(SCENARIOS) else 1)


if __name__ == "__main__":
    main()
