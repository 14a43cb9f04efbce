{apiVersion: v1, kind: Namespace, metadata: {name: vault}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: app-a}}
---
apiVersion: v1
kind: Secret
metadata:
  namespace: vault
  name: licence
  annotations: {example.com/reflect-to: "app-*, staging"}
stringData: {key: first-edition}
