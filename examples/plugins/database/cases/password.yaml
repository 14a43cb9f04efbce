caseVersion: 1
name: a password that is already there is used, and is left behind
plugin: database
assumeReady: true
given:
- ../objects.yaml
- &own {apiVersion: v1, kind: Secret, metadata: {name: orders}, stringData: {password: my-own-password}}
expect:
  objects:
  - *own
  - {apiVersion: example.com/v1, kind: Database, metadata: {name: orders}, status: {conditions: [{type: Ready, status: "True"}]}}
steps:
- delete: [Database orders]
  expect:
    objects: [*own]
    absent: [StatefulSet orders]
