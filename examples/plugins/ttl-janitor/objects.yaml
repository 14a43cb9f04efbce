apiVersion: v1
kind: ConfigMap
metadata:
  name: preview
  labels: {example.com/ttl: 2h}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
