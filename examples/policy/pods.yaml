# trimtab check -f examples/policy/pods.yaml --policies examples/policy/policies
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers:
    - name: web
      image: nginx:1.27
      securityContext: {privileged: false}
---
apiVersion: v1
kind: Pod
metadata: {name: search, namespace: shop}
spec:
  initContainers:
    - name: tune
      image: busybox:1.37
      command: [sysctl, -w, vm.max_map_count=262144]
      securityContext: {privileged: true}
  containers:
    - name: search
      image: opensearchproject/opensearch:2
