caseVersion: 1
name: without a grant for definitions, a silent component is not waited for
plugin: app-state
config:
  componentKinds: [{group: acme.example, kind: Widget}]
given:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.acme.example}
  spec:
    group: acme.example
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns: [{name: Phase, type: string, jsonPath: .status.phase}]
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
- apiVersion: app.k8s.io/v1beta1
  kind: Application
  metadata: {name: shop}
  spec:
    selector: {matchLabels: {app: shop}}
    componentKinds: [{group: acme.example, kind: Widget}]
steps:
- apply: [{apiVersion: acme.example/v1, kind: Widget, metadata: {name: a, labels: {app: shop}}}]
  expect:
    objects:
    - {apiVersion: app.k8s.io/v1beta1, kind: Application, metadata: {name: shop}, status: {componentsReady: 1/1}}
