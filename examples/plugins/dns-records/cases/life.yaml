caseVersion: 1
name: a record is made once, follows its DNSRecord, and goes with it
plugin: dns-records
given: [../objects.yaml]
endpoints:
  dns:
  - {path: "/records?owner=default.web", body: []}
  - method: POST
    path: /records
    ignoresIdempotencyKey: true
    then:
    - {path: "/records?owner=default.web", body: [{id: r1, host: web.example.com, address: 10.0.0.1}]}
  - method: PUT
    path: /records/r1
    then:
    - {path: "/records?owner=default.web", body: [{id: r1, host: web.example.com, address: 10.0.0.2}]}
  - method: DELETE
    path: /records/r1
    then:
    - {path: "/records?owner=default.web", body: []}
expect:
  requests:
  - {method: POST, path: /records, body: {owner: default.web, address: 10.0.0.1}}
  objects:
  - apiVersion: example.com/v1
    kind: DNSRecord
    metadata: {name: web}
    status: {id: r1, conditions: [{type: Ready, status: "True"}]}
steps:
- patch:
  - {apiVersion: example.com/v1, kind: DNSRecord, metadata: {name: web}, spec: {address: 10.0.0.2}}
  expect:
    requests: [{method: PUT, path: /records/r1, body: {address: 10.0.0.2}}]
- delete: [DNSRecord web]
  expect:
    requests: [{method: DELETE, path: /records/r1}]
    absent: [DNSRecord web]
