caseVersion: 1
name: a policy sees the old object and who asks
plugin: policy
config:
  policies:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: frozen}
    spec:
      matchConstraints:
        resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}]
      validations:
      - expression: object.data == oldObject.data || request.userInfo.username == 'admin'
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: frozen}
    spec: {policyName: frozen, validationActions: [Deny]}
steps:
- admit: &change
    oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {size: small}}
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {size: large}}
  expect:
    verdict: {allowed: false}
- admit: {<<: *change, userInfo: {username: admin}}
  expect:
    verdict: {allowed: true}
