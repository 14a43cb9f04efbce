apiVersion: v1
kind: Node
metadata: {name: old}
---
apiVersion: example.com/v1
kind: Drain
metadata: {name: old}
spec: {nodeName: old, gracePeriodSeconds: 0}
