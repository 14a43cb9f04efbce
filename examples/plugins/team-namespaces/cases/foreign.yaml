caseVersion: 1
name: somebody else's quota is neither taken over nor pruned
plugin: team-namespaces
given:
- ../objects.yaml
- &theirs {apiVersion: v1, kind: ResourceQuota, metadata: {name: team, namespace: shop}, spec: {hard: {pods: "1"}}}
expect:
  objects: [*theirs]
  absent: [RoleBinding shop/team]
  failures:
  - {subject: Namespace shop, message: ...NotOwned...}
steps:
- patch:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/team: null}}}
  expect:
    objects: [*theirs]
