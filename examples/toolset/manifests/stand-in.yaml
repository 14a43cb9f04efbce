apiVersion: v1
kind: Namespace
metadata:
  name: caos-system
---
# A STAND-IN for each application's manifests: one Pod that does nothing.
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: caos-system
  name: stand-in
data:
  deployment.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: ${values.name}
      labels:
        example.trimtab.dev/stand-in: "true"
    spec:
      selector:
        matchLabels:
          app: ${values.name}
      template:
        metadata:
          labels:
            app: ${values.name}
        spec:
          containers:
            - name: stand-in
              image: busybox:1.37
              command: [sleep, infinity]
