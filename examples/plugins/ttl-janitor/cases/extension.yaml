caseVersion: 1
name: a longer ttl still counts from creation
plugin: ttl-janitor
given: [../objects.yaml]
steps:
- advance: 1h
- patch:
  - &extended {apiVersion: v1, kind: ConfigMap, metadata: {name: preview, labels: {example.com/ttl: 1d}}}
- advance: 22h
  expect:
    objects: [*extended]
- advance: 1h
  expect:
    absent: [ConfigMap preview]
