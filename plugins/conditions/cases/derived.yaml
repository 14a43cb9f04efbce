caseVersion: 1
name: Ready follows the conditions that it is made of
plugin: conditions
config:
  rules:
  - group: acme.example
    kind: Database
    conditions:
    - {type: Scaled, expression: object.status.readyReplicas >= object.spec.replicas}
    - {type: Ready, allOf: [Scaled]}
given:
- {apiVersion: acme.example/v1, kind: Database, metadata: {name: db}, spec: {replicas: 2}, status: {readyReplicas: 1}}
expect:
  objects:
  - apiVersion: acme.example/v1
    kind: Database
    metadata: {name: db}
    status: {conditions: [{type: Scaled, status: "False"}, {type: Ready, status: "False"}]}
steps:
- patch: [{apiVersion: acme.example/v1, kind: Database, metadata: {name: db}, status: {readyReplicas: 2}}]
  expect:
    objects:
    - apiVersion: acme.example/v1
      kind: Database
      metadata: {name: db}
      status: {conditions: [{type: Scaled, status: "True"}, {type: Ready, status: "True"}]}
