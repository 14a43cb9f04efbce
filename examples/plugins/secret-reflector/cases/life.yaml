caseVersion: 1
name: a copy follows its source, and goes with it
plugin: secret-reflector
given:
- ../objects.yaml
- {apiVersion: v1, kind: Namespace, metadata: {name: other}}
expect:
  objects:
  - {apiVersion: v1, kind: Secret, metadata: {namespace: app-a, name: licence}, stringData: {key: first-edition}}
  absent: [Secret other/licence]
steps:
- apply:
  - {apiVersion: v1, kind: Namespace, metadata: {name: staging}}
  expect:
    objects: [{apiVersion: v1, kind: Secret, metadata: {namespace: staging, name: licence}}]
- patch:
  - apiVersion: v1
    kind: Secret
    metadata: {namespace: vault, name: licence, annotations: {example.com/reflect-to: staging}}
    stringData: {key: second-edition}
  expect:
    objects:
    - {apiVersion: v1, kind: Secret, metadata: {namespace: staging, name: licence}, stringData: {key: second-edition}}
    absent: [Secret app-a/licence]
- delete: [Secret vault/licence]
  expect:
    absent: [Secret vault/licence, Secret staging/licence]
