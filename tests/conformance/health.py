"""Compares trimtab's health verdicts with those that Argo CD and kstatus expect of their cases."""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

NOW = "2025-01-01T00:00:00Z"
MIN_CUSTOM_AGREEMENT = 0.75
MAX_FALSE_HEALTHY = 0.04
KSTATUS_STATES = {"Current": "Healthy", "InProgress": "Progressing", "Failed": "Degraded"}


@dataclass(frozen=True)
class Result:
    case: str
    source: str
    expected: str
    state: str


@dataclass(frozen=True)
class Score:
    agreeing: int
    cases: int
    called_healthy: int
    unhealthy: int

    def __str__(self) -> str:
        return (
            f"{share(self.agreeing, self.cases)} agree; "
            f"{share(self.called_healthy, self.unhealthy)} of the unhealthy are called Healthy"
        )


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / max(whole, 1):.1%})"


def judge(trimtab: str, corpus: Path) -> list[Result]:
    with (corpus / "health.jsonl").open(encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    call = subprocess.run(
        [trimtab, "call", "app-state", "-f", "-", "--now", NOW],
        input="".join(json.dumps(case["object"]) + "\n" for case in cases).encode(),
        stdout=subprocess.PIPE,
        check=False,
    )
    answers = [json.loads(line) for line in call.stdout.splitlines()]
    if call.returncode != 0 or len(answers) != len(cases):
        sys.exit(f"trimtab exited with {call.returncode}, answering {len(answers)} of {len(cases)}")
    return [
        Result(
            case["id"],
            case["source"],
            KSTATUS_STATES.get(case["expected"], case["expected"]),
            answer["report"]["state"],
        )
        for case, answer in zip(cases, answers, strict=True)
    ]


def score(results: list[Result], source: str) -> Score:
    chosen = [result for result in results if result.source == source]
    if not chosen:
        sys.exit(f"the corpus has no case from {source}")
    unhealthy = [result for result in chosen if result.expected != "Healthy"]
    return Score(
        agreeing=sum(result.state == result.expected for result in chosen),
        cases=len(chosen),
        called_healthy=sum(result.state == "Healthy" for result in unhealthy),
        unhealthy=len(unhealthy),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trimtab", required=True, help="the binary")
    parser.add_argument("--corpus", required=True, type=Path, help="the folder of health.jsonl")
    parser.add_argument("--verbose", action="store_true", help="list the cases that differ")
    arguments = parser.parse_args()

    results = judge(arguments.trimtab, arguments.corpus)
    for result in results:
        if arguments.verbose and result.state != result.expected:
            print(f"{result.case}: {result.state}, expected {result.expected}")
    builtin, custom = score(results, "argo-cd/builtin"), score(results, "argo-cd/custom")
    print(f"health, Argo CD's built-in kinds: {builtin}")
    print(f"health, Argo CD's custom kinds:   {custom}")
    print(f"health, kstatus (no target):      {score(results, 'kstatus')}")

    targets = {
        "every built-in case agrees": builtin.agreeing == builtin.cases,
        f"at least {MIN_CUSTOM_AGREEMENT:.0%} of the custom cases agree": (
            custom.agreeing >= MIN_CUSTOM_AGREEMENT * custom.cases
        ),
        f"at most {MAX_FALSE_HEALTHY:.0%} of the unhealthy custom cases are called Healthy": (
            custom.called_healthy <= MAX_FALSE_HEALTHY * custom.unhealthy
        ),
    }
    if missed := [target for target, met in targets.items() if not met]:
        sys.exit("missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
