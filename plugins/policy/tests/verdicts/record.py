#!/usr/bin/env python3
"""Records what a real API server says to each row of the tables in this folder.

It leaves its policies behind, so give it a throwaway server. See README.md.
"""

import argparse
import http.client
import json
import re
import ssl
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]
HERE = Path(__file__).parent
GROUP = "verdicts.example"
ADMISSION = "admissionregistration.k8s.io/v1"


class Server:
    def __init__(self, port: int, ca: Path, token: str) -> None:
        context = ssl.create_default_context(cafile=ca)
        self.connection = http.client.HTTPSConnection("127.0.0.1", port, context=context)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def send(
        self, method: str, path: str, body: Json | None = None
    ) -> tuple[bool, Json, list[str]]:
        self.connection.request(method, path, json.dumps(body) if body else None, self.headers)
        response = self.connection.getresponse()
        warnings = re.findall(r'299 - ("(?:[^"\\]|\\.)*")', response.getheader("Warning", ""))
        return response.status < 300, json.load(response), [json.loads(w) for w in warnings]

    def create(self, body: Json) -> bool:
        created, answer, _ = self.send("POST", collection(body), body)
        return created or answer["reason"] == "AlreadyExists"

    def judge(self, case: Json) -> Json:
        """The verdict on a dry run of the case's request."""
        new, old = case["object"], case["oldObject"]
        path = collection(new or old)
        if old:
            path += "/" + old["metadata"]["name"]
            if new:
                version = self.send("GET", path)[1]["metadata"]["resourceVersion"]
                new = {**new, "metadata": {**new["metadata"], "resourceVersion": version}}
        method = {"CREATE": "POST", "UPDATE": "PUT", "DELETE": "DELETE"}[case["operation"]]
        allowed, answer, warnings = self.send(method, path + "?dryRun=All", new)
        return {
            "denial": None if allowed else answer["message"].split("denied request: ", 1)[1],
            "warnings": sorted(warning.split("': ", 1)[1] for warning in warnings),
        }


def collection(body: Json) -> str:
    root = "/api/v1" if body["apiVersion"] == "v1" else "/apis/" + body["apiVersion"]
    namespace = body["metadata"].get("namespace")
    plural = re.sub("y$", "ie", body["kind"].lower()) + "s"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def expression_case(name: str, expression: str, spec: Json) -> Json:
    rule = {
        "apiGroups": [GROUP],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["samples"],
        "resourceNames": [name],
    }
    validation = {"expression": expression, "message": "false"}
    head = {"apiVersion": ADMISSION, "metadata": {"name": name}}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]}
    binding = {"policyName": name, "validationActions": ["Deny"]}
    metadata = {"name": name, "namespace": "default"}
    return {
        "policy": {**head, "kind": "ValidatingAdmissionPolicy", "spec": policy},
        "binding": {**head, "kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
        "operation": "CREATE",
        "object": {
            "apiVersion": GROUP + "/v1",
            "kind": "Sample",
            "metadata": metadata,
            "spec": spec,
        },
        "oldObject": None,
    }


def outcome(verdict: Json | None) -> str:
    if verdict is None:
        return "refused"
    return str(verdict["denial"] or "true").split("' resulted in ")[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True, help="of the API server, on loopback")
    parser.add_argument("--ca", type=Path, required=True)
    parser.add_argument("--token-file", type=Path, required=True, help="for the user `admin`")
    arguments = parser.parse_args()
    server = Server(arguments.port, arguments.ca, arguments.token_file.read_text().strip())

    setup = json.loads((HERE / "setup.json").read_text())
    files = [HERE / "policies.jsonl", HERE / "expressions.jsonl"]
    policies, expressions = (
        [json.loads(line) for line in file.read_text().splitlines()] for file in files
    )
    cases = policies + [
        expression_case(f"expression-{number}", row["expression"], setup["spec"])
        for number, row in enumerate(expressions)
    ]

    for kind in ("validatingadmissionpolicybindings", "validatingadmissionpolicies"):
        server.send("DELETE", f"/apis/{ADMISSION}/{kind}")
    for body in setup["objects"] + [case["oldObject"] for case in cases if case["oldObject"]]:
        deadline = time.monotonic() + 60
        while not server.create(body):
            if time.monotonic() > deadline:
                raise SystemExit(f"cannot create {body['kind']} {body['metadata']['name']}")
            time.sleep(0.5)
    accepted = [server.create(case["policy"]) and server.create(case["binding"]) for case in cases]
    # The server finds new policies every second, but new parameter kinds only every 30.
    time.sleep(35)
    verdicts = [
        server.judge(case) if ok else None for case, ok in zip(cases, accepted, strict=True)
    ]

    for row, verdict in zip(policies, verdicts, strict=False):
        row["verdict"] = verdict or "refused"
    for row, verdict in zip(expressions, verdicts[len(policies) :], strict=True):
        row["outcome"] = outcome(verdict)
    for file, rows in zip(files, (policies, expressions), strict=True):
        file.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


if __name__ == "__main__":
    main()
