caseVersion: 1
name: missing keys are filled, and no value is replaced
plugin: password-generator
given:
- ../objects.yaml
- {apiVersion: v1, kind: Secret, metadata: {name: unlabelled, annotations: {example.com/passwords: pin}}}
expect:
  objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: shop}
    stringData:
      admin: chosen-by-hand
      pin: "..."
      signing: "-----BEGIN PRIVATE KEY-----..."
      signing.pub: "-----BEGIN PUBLIC KEY-----..."
  - {apiVersion: v1, kind: Secret, metadata: {name: unlabelled}, data: null}
steps:
- patch: [{apiVersion: v1, kind: Secret, metadata: {name: shop}, data: {admin: null}}]
  expect:
    objects: [{apiVersion: v1, kind: Secret, metadata: {name: shop}, stringData: {admin: "..."}}]
