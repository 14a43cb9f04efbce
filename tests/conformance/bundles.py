"""Installs and uninstalls real manifests through a Bundle, and rolls up the WordPress example."""

import argparse
import base64
import gzip
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

Object = dict[str, Any]

# A Bundle releases these, and deletes the rest.
KEPT = {"Namespace", "CustomResourceDefinition", "PersistentVolumeClaim"}


def run(trimtab: Path, given: Path | list[Object], *flags: str) -> list[Object]:
    source, text = (
        (given, "") if isinstance(given, Path) else ("-", "\n".join(map(json.dumps, given)))
    )
    command = [trimtab, "run", "-f", source, "-o", "json", "--log-level=warn", *flags]
    done = subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True)
    items: list[Object] = json.loads(done.stdout)["items"]
    return items


def only(objects: list[Object], kind: str) -> Object:
    (found,) = (one for one in objects if one["kind"] == kind)
    return found


def is_ready(subject: Object) -> bool:
    return any(
        c["type"] == "Ready" and c["status"] == "True" for c in subject["status"]["conditions"]
    )


def installs_and_uninstalls(trimtab: Path, manifests: Path) -> bool:
    reference = {"namespace": "sources", "name": "manifests"}
    packed = base64.b64encode(gzip.compress(manifests.read_bytes())).decode()
    source = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": reference,
        "binaryData": {"all.yaml.gz": packed},
    }
    application = {
        "name": "app",
        "namespace": "default",
        "resourcesFrom": [{"configMap": reference}],
    }
    bundle = {
        "apiVersion": "trimtab.dev/v1alpha1",
        "kind": "Bundle",
        "metadata": {"name": "corpus"},
        "spec": {"applications": [application]},
    }
    installed = run(trimtab, [source, bundle], "--assume-ready")
    ready = is_ready(only(installed, "Bundle"))
    only(installed, "Bundle")["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    left = [one for one in run(trimtab, installed) if one["kind"] not in KEPT]
    clean = [one["metadata"].get("namespace") for one in left] == ["sources"]
    print(f"{manifests.name}: {len(installed) - 2} objects, ready: {ready}, removed: {clean}")
    return ready and clean


def rolls_up(trimtab: Path, folder: Path, expected: tuple[str, bool], *flags: str) -> bool:
    application = only(run(trimtab, folder, *flags), "Application")
    found = (application["status"]["componentsReady"], is_ready(application))
    print(f"{' '.join([folder.name, *flags])}: {found[0]}, ready: {found[1]}")
    return found == expected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trimtab", type=Path, required=True)
    parser.add_argument("--corpus", type=Path, required=True)
    args = parser.parse_args()
    files = sorted((args.corpus / "manifests").glob("*.yaml"))
    wordpress = args.corpus / "upstream/application/wordpress"
    results = [
        bool(files),
        *(installs_and_uninstalls(args.trimtab, file) for file in files),
        rolls_up(args.trimtab, wordpress, ("3/5", False)),
        rolls_up(args.trimtab, wordpress, ("5/5", True), "--assume-ready"),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
