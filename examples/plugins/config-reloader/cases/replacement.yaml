caseVersion: 1
name: a ConfigMap that is deleted restarts nothing until it comes back changed
plugin: config-reloader
given: [../objects.yaml]
steps:
- delete: [ConfigMap settings]
  expect:
    objects:
    - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {annotations: null}}}}
- apply:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: green}}
  expect:
    objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {template: {metadata: {annotations: {example.com/restarts: "1"}}}}
