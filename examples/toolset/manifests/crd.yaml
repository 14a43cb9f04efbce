# A STAND-IN for BOOM's own CRD, which accepts any spec.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: toolsets.boom.caos.ch
spec:
  group: boom.caos.ch
  scope: Namespaced
  names: {kind: Toolset, plural: toolsets}
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
