# Each wave waits until the one before it is healthy.
apiVersion: trimtab.dev/v1alpha1
kind: Bundle
metadata:
  name: shop
spec:
  applications:
    - name: base
      wave: 0
      resources:
        - apiVersion: v1
          kind: Namespace
          metadata: {name: shop}
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: queues.shop.example}
          spec:
            group: shop.example
            scope: Namespaced
            names: {kind: Queue, plural: queues}
            versions:
              - name: v1
                served: true
                storage: true
                subresources: {status: {}}
                schema:
                  openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}

    - name: orders
      wave: 1
      namespace: shop
      resources:
        # The conditions plugin gives it its Ready condition.
        - apiVersion: shop.example/v1
          kind: Queue
          metadata: {name: orders, labels: {app.kubernetes.io/part-of: shop}}
          spec: {replicas: 3, retention: 7d}

    - name: web
      wave: 2
      namespace: shop
      values: {tag: "1.27"}
      resourcesFrom:
        - configMap: {namespace: default, name: web-manifests}
