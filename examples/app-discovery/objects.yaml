# Two workloads that are part of `shop` give one Application.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app.kubernetes.io/part-of: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "nginx:1.27"}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  labels: {app.kubernetes.io/part-of: shop}
  annotations: {kappnav.app.auto-create.version: 2.0.0}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: "redis:7"}]}
---
# Nothing asks for this one any more, so it is deleted.
apiVersion: app.k8s.io/v1beta1
kind: Application
metadata:
  name: retired
  labels: {kappnav.app.auto-created: "true"}
spec:
  selector: {matchLabels: {app: retired}}
  componentKinds: [{group: apps, kind: Deployment}]
---
# A stand-in for the CRD that kAppNav installs.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kindactionmappings.actions.kappnav.io}
spec:
  group: actions.kappnav.io
  scope: Namespaced
  names: {kind: KindActionMapping, plural: kindactionmappings}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop.actions
  labels: {kappnav.io/map-type: actions}
data:
  kam-defs: |
    {
      "apiVersion": "actions.kappnav.io/v1",
      "kind": "KindActionMapping",
      "metadata": {"name": "shop"},
      "spec": {
        "precedence": 2,
        "mappings": [{"apiVersion": "apps/v1", "kind": "Deployment", "mapname": "shop.actions"}]
      }
    }
