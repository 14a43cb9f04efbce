caseVersion: 1
name: a Database is not ready while somebody else's Service has its name
plugin: database
assumeReady: true
given:
- ../objects.yaml
- &theirs {apiVersion: v1, kind: Service, metadata: {name: orders}, spec: {ports: [{port: 80}]}}
expect:
  objects:
  - *theirs
  - apiVersion: example.com/v1
    kind: Database
    metadata: {name: orders}
    status: {conditions: [{type: Ready, status: "False", message: its Service is not in place}]}
  failures:
  - {subject: Database orders, message: ...NotOwned...}
steps:
- delete: [Service orders]
  expect:
    objects:
    - {apiVersion: example.com/v1, kind: Database, metadata: {name: orders}, status: {conditions: [{type: Ready, status: "True"}]}}
