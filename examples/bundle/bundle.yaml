# trimtab run -f examples/bundle --assume-ready
#
# Without --assume-ready no Deployment gets healthy, so the Bundle stops at `db`.
apiVersion: trimtab.dev/v1alpha1
kind: Bundle
metadata:
  name: platform
spec:
  applications:
    - name: base
      wave: 0
      namespace: shop
      resources:
        - apiVersion: v1
          kind: Namespace
          metadata: {name: shop}
        - apiVersion: v1
          kind: LimitRange
          metadata: {name: defaults}
          spec:
            limits:
              - {type: Container, defaultRequest: {cpu: 50m, memory: 64Mi}}

    - name: db
      namespace: shop
      values: {name: db, image: "redis:7.4", port: 6379}
      resourcesFrom:
        - configMap: {namespace: default, name: server-manifests}

    - name: api
      dependsOn: [db]
      namespace: shop
      values: {name: api, image: "httpd:2.4", port: 80}
      resourcesFrom:
        - configMap: {namespace: default, name: server-manifests}

    - name: web
      wave: 2
      namespace: shop
      values: {name: web, image: "nginx:1.27", port: 80}
      resourcesFrom:
        - configMap: {namespace: default, name: server-manifests}
      ignoreFields: # left to an autoscaler
        - {kind: Deployment, paths: [/spec/replicas]}
