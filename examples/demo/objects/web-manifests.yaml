apiVersion: v1
kind: ConfigMap
metadata:
  name: web-manifests
data:
  web.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, labels: {app.kubernetes.io/part-of: shop}}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: "nginx:${values.tag}"}]
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web, labels: {app.kubernetes.io/part-of: shop}}
    spec:
      selector: {app: web}
      ports: [{port: 80}]
    ---
    # The app-state plugin rolls the health of these kinds up into it.
    apiVersion: app.k8s.io/v1beta1
    kind: Application
    metadata: {name: shop}
    spec:
      selector: {matchLabels: {app.kubernetes.io/part-of: shop}}
      componentKinds:
        - {group: apps, kind: Deployment}
        - {group: core, kind: Service}
        - {group: shop.example, kind: Queue}
