caseVersion: 1
name: drift is repaired, and what a source drops is pruned
plugin: bundle
given:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: source}
  data: {a.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}, data: {size: small}}"}
- apiVersion: trimtab.dev/v1alpha1
  kind: Bundle
  metadata: {name: shop}
  spec: {applications: [{name: web, resourcesFrom: [{configMap: {name: source}}]}]}
steps:
- patch: [{apiVersion: v1, kind: ConfigMap, metadata: {name: old}, data: {size: large}}]
  expect:
    objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: old}, data: {size: small}}]
- apply:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: source}
    data: {b.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}"}
  expect:
    objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}]
    absent: [ConfigMap old]
- delete: [Bundle shop]
  expect:
    objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: source}}]
    absent: [Bundle shop, ConfigMap new]
