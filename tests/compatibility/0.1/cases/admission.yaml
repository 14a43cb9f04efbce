caseVersion: 1
name: a verdict of the contract is understood
plugin: frozen
steps:
- admit:
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: new, labels: {judged: "yes"}}}
  expect:
    verdict:
      allowed: true
      violations: [{rule: age, severity: warn, message: it is old}]
      auditAnnotations: {seen: "yes"}
      object: {data: {mutated: "yes"}}
