caseVersion: 1
name: components come and go with their labels
plugin: app-state
given:
- apiVersion: app.k8s.io/v1beta1
  kind: Application
  metadata: {name: shop}
  spec:
    selector: {matchLabels: {app: shop}}
    componentKinds: [{group: core, kind: ConfigMap}]
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: shop}}}
steps:
- apply: [{apiVersion: v1, kind: ConfigMap, metadata: {name: b, labels: {app: shop}}}]
  expect:
    objects:
    - {apiVersion: app.k8s.io/v1beta1, kind: Application, metadata: {name: shop}, status: {componentsReady: 2/2}}
- patch: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: null}}}]
  expect:
    objects:
    - {apiVersion: app.k8s.io/v1beta1, kind: Application, metadata: {name: shop}, status: {componentsReady: 1/1}}
