"""Compares trimtab with Kyverno's own tests, and with a real kube-apiserver's mutations."""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import yaml  # type: ignore[import-untyped]
from admission import ALLOCATED, Corpus, Json, agreement, assertions, policy

Fields = dict[tuple[str | int, ...], Json]


def kyverno(corpus: Corpus, rows: list[Json]) -> float:
    @cache
    def failing_lines(row: int) -> set[int] | None:
        answer = corpus.check([rows[row]["policy"]], [it["object"] for it in rows[row]["cases"]])
        return {it["line"] for it in answer.violations()} if answer.status in (0, 1) else None

    def result(row: int, line: int) -> str:
        lines = failing_lines(row)
        return "refused" if lines is None else "fail" if line in lines else "pass"

    cases = [
        (
            f"{row['id']}/{case['name']}",
            "fail" if case["expected"] == "fail" else "pass",
            partial(result, at, line),
        )
        for at, row in enumerate(rows)
        for line, case in enumerate(row["cases"], 1)
    ]
    return agreement("Kyverno's ValidatingPolicies", cases)


def leaves(value: Json, path: tuple[str | int, ...] = ()) -> Fields:
    if isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return {at: leaf for key, it in parts for at, leaf in leaves(it, (*path, key)).items()}
    return {path: value}


def misfits(found: Json, row: Json) -> list[str]:
    """An object may lack only what the server adds with no policy, and may have nothing more."""
    have, wanted, written = leaves(found), leaves(row["result"]), leaves(row["object"])
    added = leaves(row["defaulted"]).keys() - written.keys()

    def anywhere(path: tuple[str | int, ...]) -> tuple[str | int, ...]:
        """A mutation may move an item of a list, and its defaults with it."""
        return tuple(step for step in path if isinstance(step, str))

    optional = {anywhere(path) for path in added}
    extra = [path for path, leaf in have.items() if path not in wanted or wanted[path] != leaf]
    lacking = [path for path in wanted.keys() - have.keys() if anywhere(path) not in optional]
    return [".".join(map(str, path)) for path in extra + lacking]


def reproduces_update(corpus: Corpus, row: Json) -> str:
    """`fn` only creates, so a validating policy looks at what an update leaves."""
    ignored = [field.split(".") for field in ALLOCATED["*"]]
    probe = policy(assertions("object", row["result"], ignored))
    with tempfile.NamedTemporaryFile("w", suffix=".json") as old:
        json.dump(row["oldObject"], old)
        old.flush()
        answer = corpus.check(row["config"] + probe, [row["object"]], "--old", old.name)
    if answer.status != 0:
        return "denied"
    return "mutated" if answer.report.get("mutations") else "unchanged"


def mutated(corpus: Corpus, row: Json) -> str:
    if row["operation"] == "UPDATE":
        return reproduces_update(corpus, row)
    definitions = [it for it in row["config"] if it["kind"] == "CustomResourceDefinition"]
    items = {"kind": "ResourceList", "items": [row["object"], *definitions]}
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as policies:
        policies.write("\n".join(map(json.dumps, row["config"])))
        policies.flush()
        command = [corpus.trimtab, "fn", "--policies", policies.name]
        given = json.dumps(items).encode()
        run = subprocess.run(command, input=given, capture_output=True, check=False)
    if run.returncode != 0:
        return "denied" if run.returncode == 1 else "refused"
    found = yaml.safe_load(run.stdout)["items"][0]
    if "result" in row and (paths := misfits(found, row)):
        return f"different at {', '.join(paths)}"
    return "unchanged" if found == row["object"] else "mutated"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trimtab", required=True, help="the binary")
    parser.add_argument("--corpus", required=True, type=Path, help="the folder of kyverno/")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.trimtab, arguments.corpus)

    with (corpus.folder / "kyverno" / "policies.jsonl").open(encoding="utf-8") as lines:
        policies = [json.loads(line) for line in lines]
    rows = corpus.rows("mutation")
    mutations = [(it["id"], it["expected"], partial(mutated, corpus, it)) for it in rows]
    targets = {
        "97% of Kyverno's cases": kyverno(corpus, policies) >= 0.97,
        "95% of mutations": agreement("MutatingAdmissionPolicies", mutations) >= 0.95,
    }
    if missed := [target for target, is_met in targets.items() if not is_met]:
        sys.exit(f"missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
