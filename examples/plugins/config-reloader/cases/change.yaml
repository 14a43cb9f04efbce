caseVersion: 1
name: installing restarts nothing, and each change of data restarts once
plugin: config-reloader
given: [../objects.yaml]
expect:
  objects:
  - &untouched
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, annotations: {example.com/config-digests: "..."}}
    spec: {template: {metadata: {annotations: null}}}
  events: []
steps:
- patch:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {tier: web}}}
  expect:
    objects: [*untouched]
- patch:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: green}}
  expect:
    objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {template: {metadata: {annotations: {example.com/restarts: "1"}}}}
    events:
    - {reason: Restarted, message: ConfigMap settings changed}
- patch:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: pages}, data: {index.html: Goodbye}}
  expect:
    objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {template: {metadata: {annotations: {example.com/restarts: "2"}}}}
