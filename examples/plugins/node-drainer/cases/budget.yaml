caseVersion: 1
name: Pods leave only as fast as their budget allows
plugin: node-drainer
given:
- ../objects.yaml
- &web
  apiVersion: v1
  kind: Pod
  metadata: &metadata
    name: web-1
    labels: {app: web}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]
  spec: {nodeName: old, containers: &containers [{name: web, image: "nginx:1.27"}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- {<<: *web, metadata: {<<: *metadata, name: web-2}}
- {<<: *web, metadata: {<<: *metadata, name: web-3}, spec: {nodeName: new, containers: *containers}}
- <<: *web
  metadata:
    name: agent
    ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: agent, controller: true}]
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
  status: {disruptionsAllowed: 1}
expect:
  objects:
  - {apiVersion: v1, kind: Node, metadata: {name: old}, spec: {unschedulable: true}}
  - {apiVersion: v1, kind: Pod, metadata: {name: web-2}}
  - apiVersion: example.com/v1
    kind: Drain
    metadata: {name: old}
    status:
      remaining: 1
      conditions: [{type: Ready, status: "False", message: the budget web holds Pod default/web-2}]
  absent: [Pod web-1]
steps:
- patch:
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, status: {disruptionsAllowed: 1}}
  expect:
    objects:
    - {apiVersion: v1, kind: Pod, metadata: {name: web-3}}
    - {apiVersion: v1, kind: Pod, metadata: {name: agent}}
    - {apiVersion: example.com/v1, kind: Drain, metadata: {name: old}, status: {remaining: 0, conditions: [{type: Ready, status: "True"}]}}
    absent: [Pod web-2]
