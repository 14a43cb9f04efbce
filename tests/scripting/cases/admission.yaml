caseVersion: 1
name: a Service is judged after its mutation, by the rules whose selectors it then matches
plugin: scripted
steps:
- admit:
    object: {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
  expect:
    verdict: {allowed: true, object: {metadata: {labels: {example.com/team: none}}}}
- admit:
    object: {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80}]}}
  expect:
    verdict: {allowed: false, violations: [{rule: no-node-ports, field: spec.type}]}
- admit:
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web, labels: {example.com/team: shop}}
      spec: {type: NodePort, ports: [{port: 80}]}
  expect:
    verdict: {allowed: true}
