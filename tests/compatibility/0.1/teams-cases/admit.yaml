caseVersion: 1
name: a new ConfigMap is labelled and gets a warning
plugin: teams
steps:
- admit:
    object: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: new}}
  expect:
    verdict:
      allowed: true
      violations: [{rule: age, severity: warn, message: it is old}]
      object: {metadata: {labels: {seen: "yes"}}}
