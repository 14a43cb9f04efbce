"""Compares `trimtab check` with the verdicts that kubescape/cel-admission-library expects."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

Case = dict[str, Any]


def verdict(denied: bool, warned: bool) -> str:
    return ("deny" if denied else "allow") + (" with a warning" if warned else "")


def check(trimtab: str, cases: list[Case], folder: Path) -> list[str]:
    """The verdict on each of these cases, which share their policy, binding and parameters."""
    policies, objects = folder / "policies.json", folder / "objects"
    given = [cases[0][part] for part in ("policy", "binding", "params") if cases[0][part]]
    policies.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": given}))
    objects.mkdir()
    # Names repeat, so it is the file that tells a violation's case.
    for number, case in enumerate(cases):
        (objects / f"{number}.json").write_text(json.dumps(case["object"]))

    command = [trimtab, "check", "-f", str(objects), "--policies", str(policies), "-o", "json"]
    run = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if run.returncode not in (0, 1) or not run.stdout:
        return [f"exit status {run.returncode}"] * len(cases)
    report = json.loads(run.stdout)
    found = {(int(Path(it["file"]).stem), it["severity"]) for it in report["violations"]}
    any_denied = any(severity == "deny" for _, severity in found)
    if report["objects"] != len(cases) or run.returncode != int(any_denied):
        return [f"exit status {run.returncode} after {report['objects']} objects"] * len(cases)
    return [verdict((n, "deny") in found, (n, "warn") in found) for n in range(len(cases))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trimtab", required=True, help="the binary")
    parser.add_argument("--corpus", required=True, type=Path, help="the folder of vap.jsonl")
    arguments = parser.parse_args()

    groups: dict[str, list[Case]] = defaultdict(list)
    with (arguments.corpus / "vap.jsonl").open(encoding="utf-8") as lines:
        for case in map(json.loads, lines):
            shared = [case["policy"], case["binding"], case["params"]]
            groups[json.dumps(shared, sort_keys=True)].append(case)

    total = agreeing = 0
    for cases in groups.values():
        with tempfile.TemporaryDirectory() as folder:
            verdicts = check(arguments.trimtab, cases, Path(folder))
        for case, found in zip(cases, verdicts, strict=True):
            expected = verdict(case["expected"] == "deny", case.get("warns", False))
            total += 1
            agreeing += found == expected
            if found != expected:
                print(f"{case['id']}: {found}, expected {expected}")

    policies = {cases[0]["policy"]["metadata"]["name"] for cases in groups.values()}
    print(f"admission policies: {agreeing}/{total} cases of {len(policies)} policies agree")
    if total == 0 or agreeing < total:
        sys.exit("missed: every case agrees")


if __name__ == "__main__":
    main()
