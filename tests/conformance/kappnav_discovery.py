"""Checks app-discovery against the auto-create fixtures of the kAppNav controller."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Object = dict[str, Any]

FIXTURES = Path("upstream/kappnav/test_data")
CONFIG = "plugins: {app-discovery: {enabled: true}}\n"
# A source, and the Application that kAppNav makes of it.
PAIRS = [
    ("autoDeployment0", "autoApp0"),
    ("autoDeployment1", "autoApp1"),
    ("autoDeployment2", "autoApp2"),
    ("autoStatefulSet1", "autoAppStateful1"),
]
# This source has no usable partner among the fixtures, so only its selector is checked.
PART_OF_SOURCE = "autoDeployment7p"
PART_OF = "app.kubernetes.io/part-of"


def load(path: Path) -> Object:
    document: Object = json.loads(path.read_text(encoding="utf-8"))
    return document


def essentials(application: Object) -> Object:
    metadata, spec = application["metadata"], application["spec"]
    return {
        "name": metadata["name"],
        "namespace": metadata["namespace"],
        "labels": metadata["labels"],
        "selector": spec["selector"],
        "componentKinds": spec["componentKinds"],
    }


def expected(path: Path) -> Object:
    """A fixture, with the one intended difference: Ingress has left the `extensions` group."""
    application = essentials(load(path))
    for kind in application["componentKinds"]:
        if kind == {"group": "extensions", "kind": "Ingress"}:
            kind["group"] = "networking.k8s.io"
    return application


def applications(trimtab: str, config: Path, inputs: list[Path]) -> list[Object]:
    """The Applications that are left once the inputs have settled."""
    files = [word for path in inputs for word in ("-f", str(path))]
    command = [trimtab, "run", *files, "-c", str(config), "-o", "json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} exited with {done.returncode}:\n{done.stderr}")
    items = json.loads(done.stdout)["items"]
    return [essentials(item) for item in items if item["kind"] == "Application"]


def report(title: str, cases: list[tuple[str, object, object]]) -> bool:
    """Prints how many cases got what they wanted, and what the others got."""
    wrong = [case for case in cases if case[1] != case[2]]
    print(f"  {title}: {len(cases) - len(wrong)} of {len(cases)}")
    for name, got, wanted in wrong:
        print(f"    {name}: got {json.dumps(got)}, wanted {json.dumps(wanted)}")
    return not wrong


def check(trimtab: str, fixtures: Path, config: Path) -> bool:
    def path(name: str) -> Path:
        return fixtures / f"{name}.json"

    def run(*names: str) -> list[Object]:
        return applications(trimtab, config, [path(name) for name in names])

    part_of = load(path(PART_OF_SOURCE))["metadata"]["labels"][PART_OF]
    selectors = [made["selector"] for made in run(PART_OF_SOURCE)]
    print("app-discovery on kAppNav's auto-create fixtures")
    results = [
        report(
            "created from the source",
            [(source, run(source), [expected(path(made))]) for source, made in PAIRS],
        ),
        report(
            "taken over from kAppNav",
            [(made, run(made, source), [expected(path(made))]) for source, made in PAIRS],
        ),
        report("deleted with no source", [(made, run(made), []) for _, made in PAIRS]),
        report("part-of", [(PART_OF_SOURCE, selectors, [{"matchLabels": {PART_OF: part_of}}])]),
    ]
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trimtab", required=True, metavar="BIN")
    parser.add_argument("--corpus", required=True, metavar="DIR", type=Path)
    args = parser.parse_args()
    fixtures = args.corpus / FIXTURES
    if not fixtures.is_dir():
        parser.error(f"{fixtures} is not a folder")
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "trimtab.yaml"
        config.write_text(CONFIG, encoding="utf-8")
        return 0 if check(args.trimtab, fixtures, config) else 1


if __name__ == "__main__":
    sys.exit(main())
