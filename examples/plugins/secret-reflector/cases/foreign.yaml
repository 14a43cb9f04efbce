caseVersion: 1
name: someone else's Secret of that name is left alone, and one with no annotation has no finalizer
plugin: secret-reflector
given:
- ../objects.yaml
- {apiVersion: v1, kind: Secret, metadata: {namespace: app-a, name: licence}, stringData: {key: their-own}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: vault, name: private}}
expect:
  objects:
  - {apiVersion: v1, kind: Secret, metadata: {namespace: app-a, name: licence}, stringData: {key: their-own}}
  - {apiVersion: v1, kind: Secret, metadata: {namespace: vault, name: private, finalizers: null}}
  failures:
  - {subject: Secret vault/licence, message: "...NotOwned..."}
