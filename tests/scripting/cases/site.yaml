caseVersion: 1
name: a kind from a type has defaults, children and a status, and is not Ready while a write is refused
plugin: scripted
given:
- {apiVersion: test.example/v1, kind: Site, metadata: {name: shop}, spec: {pages: [a, b], port: http}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: theirs}}
expect:
  objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {size: "10"}}
  - apiVersion: test.example/v1
    kind: Site
    metadata: {name: shop, finalizers: null}
    spec: {tier: tin}
    status: {pageCount: 2, observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}
steps:
- patch: [{apiVersion: test.example/v1, kind: Site, metadata: {name: shop}, spec: {pages: [a, theirs]}}]
  expect:
    failures: [{subject: Site shop, message: "...NotOwned..."}]
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}
    - apiVersion: test.example/v1
      kind: Site
      metadata: {name: shop}
      status: {conditions: [{type: Ready, status: "False", reason: WriteRefused}]}
- patch: [{apiVersion: test.example/v1, kind: Site, metadata: {name: shop}, spec: {pages: [a]}}]
  expect:
    absent: [ConfigMap b]
    objects:
    - apiVersion: test.example/v1
      kind: Site
      metadata: {name: shop}
      status: {pageCount: 1, conditions: [{type: Ready, status: "True"}]}
