# What these commands printed, without paths, digests and prose.
command: call frozen -f relic.yaml --now 2030-01-01T00:00:00Z
output:
  events: [{"message": "it works", "reason": "Thawed", "warning": false}]
  finalizer: "hold"
  metrics: [{"labels": [], "name": "thaws", "value": {"add": 1.0}}]
  report: {"children": [], "message": "", "name": "old", "state": "Healthy"}
  requeueAfterMs: 60000
  steps:
  - - {"action": "apply", "adopt": true, "force": true, "object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "applied"}}, "ownership": "tracked"}
    - {"action": "create", "object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "created"}}, "ownership": "dependent", "randomFields": ["/data/token"]}
    - {"action": "delete", "foreground": false, "target": {"apiVersion": "v1", "kind": "ConfigMap", "name": "deleted"}}
    - {"action": "release", "target": {"apiVersion": "v1", "kind": "ConfigMap", "name": "released"}}
  - - {"action": "json-patch", "body": [{"op": "add", "path": "/data", "value": {"patched": "yes"}}], "target": {"apiVersion": "v1", "kind": "ConfigMap", "name": "applied"}}
    - {"action": "merge-patch", "body": {"status": {"day": 21915, "read": "got=false found=0 owned=0 current=false served=apps/v1/deployments/true/v1", "refusals": 0}}, "target": {"apiVersion": "frozen.example/v1", "kind": "Relic", "name": "old"}}
  subject: {"apiVersion": "frozen.example/v1", "kind": "Relic", "name": "old", "namespace": "default"}
---
command: check -f judged.yaml -o json
output:
  objects: 1
  violations: [{"field": "metadata.name", "file": "judged.yaml", "line": 1, "message": "it is old", "object": {"apiVersion": "v1", "kind": "ConfigMap", "name": "new", "namespace": "default"}, "plugin": "frozen", "policy": "age", "severity": "warn"}]
---
command: inspect frozen -o json
output:
  mode: "active"
  limits: {"time": "10s", "memory": "256Mi", "output": "32Mi", "reads": 50000, "log": "64Ki"}
  imports: ["trimtab:plugin/types@0.1.0", "trimtab:plugin/cluster@0.1.0", "trimtab:plugin/log@0.1.0"]
  manifest: {"manifestVersion": 1, "name": "frozen", "version": "0.1.0", "reconciles": [{"group": "frozen.example", "kind": "Relic", "version": "v1", "resource": "relics", "namespaces": ["default"], "names": ["old"], "selector": "!new", "finalizer": true}], "admits": [{"group": "", "resources": ["configmaps"], "operations": ["CREATE"], "selector": "judged", "mutates": true}], "reads": [{"group": "", "kind": "ConfigMap"}], "writes": [{"group": "", "kind": "ConfigMap", "verbs": ["patch", "apply", "adopt", "create", "delete", "mutate"]}, {"group": "frozen.example", "kind": "Relic", "verbs": ["patch"], "paths": ["/status"]}]}
  grants: {"asked": {"reads": [{"group": "", "kind": "ConfigMap"}], "writes": [{"group": "", "kind": "ConfigMap", "verbs": ["patch", "apply", "adopt", "create", "delete", "mutate"]}, {"group": "frozen.example", "kind": "Relic", "verbs": ["patch"], "paths": ["/status"]}]}, "given": null}
