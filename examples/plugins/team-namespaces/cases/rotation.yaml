caseVersion: 1
name: the copy outlasts a missing pull Secret, and follows its replacement
plugin: team-namespaces
given: [../objects.yaml]
steps:
- delete: [Secret platform/registry]
  expect:
    objects:
    - {apiVersion: v1, kind: Secret, metadata: {name: team, namespace: shop}, stringData: {.dockerconfigjson: '{"auths": {}}'}}
    events:
    - {subject: Namespace shop, reason: NoPullSecret, warning: true}
- apply:
  - apiVersion: v1
    kind: Secret
    metadata: {name: registry, namespace: platform}
    type: kubernetes.io/dockerconfigjson
    stringData: &rotated {.dockerconfigjson: '{"auths": {"registry.example": {}}}'}
  expect:
    objects:
    - {apiVersion: v1, kind: Secret, metadata: {name: team, namespace: shop}, stringData: *rotated}
