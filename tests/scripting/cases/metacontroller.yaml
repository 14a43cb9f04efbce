caseVersion: 1
name: Metacontroller hooks adopt, update by each method, prune and finalize
plugin: scripted
given:
- {apiVersion: test.example/v1, kind: Shelf, metadata: {name: top}, spec: {title: old, books: [a, b]}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {kept: "yes"}}
expect:
  objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {title: old, kept: "yes"}}
  - {apiVersion: test.example/v1, kind: Shelf, metadata: {name: top, finalizers: [trimtab.dev/scripted]}, status: {books: 2}}
steps:
- patch: [{apiVersion: test.example/v1, kind: Shelf, metadata: {name: top}, spec: {title: new, books: [a]}}]
  expect:
    absent: [ConfigMap b]
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {title: new}}
    - {apiVersion: v1, kind: Secret, metadata: {name: first}, stringData: {title: old}}
    - {apiVersion: v1, kind: Pod, metadata: {name: reader}, spec: {containers: [{image: "reader:new"}]}}
- delete: [Shelf top]
  expect:
    absent: [Shelf top, ConfigMap a, Secret first, Pod reader]
