caseVersion: 1
name: nothing restarts for a ConfigMap that is no longer used, or without the label
plugin: config-reloader
given: [../objects.yaml]
steps:
- patch:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {volumes: null}}}}
- patch:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: pages}, data: {index.html: Goodbye}}
  expect: &untouched
    objects:
    - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {annotations: null}}}}
- patch:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {example.com/reload: null}}}
- patch:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: green}}
  expect: *untouched
