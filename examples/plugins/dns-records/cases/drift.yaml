caseVersion: 1
name: a record that someone changes in the service is put back
plugin: dns-records
given: [../objects.yaml]
endpoints:
  dns:
  - {path: "/records?owner=default.web", body: [{id: r1, host: web.example.com, address: 10.0.0.1}]}
  - method: PUT
    path: /records/r1
    then:
    - {path: "/records?owner=default.web", body: [{id: r1, host: web.example.com, address: 10.0.0.1}]}
expect:
  requests: []
steps:
- endpoints:
    dns:
    - {path: "/records?owner=default.web", body: [{id: r1, host: web.example.com, address: 10.9.9.9}]}
- advance: 6m
  expect:
    requests: [{method: PUT, path: /records/r1, body: {address: 10.0.0.1}}]
