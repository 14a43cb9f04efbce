caseVersion: 1
name: a Pod that nothing would replace needs force
plugin: node-drainer
given:
- ../objects.yaml
- apiVersion: v1
  kind: Pod
  metadata: {name: shell}
  spec: {nodeName: old, containers: [{name: shell, image: "busybox:1.37"}]}
expect:
  objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: shell}}
  - {apiVersion: example.com/v1, kind: Drain, metadata: {name: old}, status: {conditions: [{type: Ready, reason: Blocked}]}}
steps:
- patch: [{apiVersion: example.com/v1, kind: Drain, metadata: {name: old}, spec: {force: true}}]
  expect:
    absent: [Pod shell]
