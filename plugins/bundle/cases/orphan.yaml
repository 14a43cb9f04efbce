caseVersion: 1
name: with the Orphan policy, objects outlive the Bundle and lose its mark
plugin: bundle
given:
- apiVersion: trimtab.dev/v1alpha1
  kind: Bundle
  metadata: {name: shop}
  spec:
    deletionPolicy: Orphan
    applications:
    - {name: web, resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}]}
steps:
- delete: [Bundle shop]
  expect:
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: web, annotations: {trimtab.dev/owner: null}}}
    absent: [Bundle shop]
