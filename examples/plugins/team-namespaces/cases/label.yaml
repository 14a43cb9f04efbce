caseVersion: 1
name: a Namespace has its children for as long as it has the label
plugin: team-namespaces
given: [../objects.yaml]
expect:
  objects:
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: team, namespace: shop}, spec: {hard: {pods: "50"}}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: team, namespace: shop}
    roleRef: {kind: ClusterRole, name: edit}
    subjects: [{kind: Group, name: "team:payments"}]
  - apiVersion: v1
    kind: Secret
    metadata: {name: team, namespace: shop}
    type: kubernetes.io/dockerconfigjson
    stringData: {.dockerconfigjson: '{"auths": {}}'}
  absent: [ResourceQuota platform/team, RoleBinding platform/team, Secret platform/team]
steps:
- patch:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/team: search}}}
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: team, namespace: shop}, spec: {hard: {pods: "9000"}}}
  expect:
    objects:
    - {apiVersion: v1, kind: ResourceQuota, metadata: {name: team, namespace: shop}, spec: {hard: {pods: "50"}}}
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: team, namespace: shop}
      subjects: [{name: "team:search"}]
- patch:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/team: null}}}
  expect:
    absent: [ResourceQuota shop/team, RoleBinding shop/team, Secret shop/team]
