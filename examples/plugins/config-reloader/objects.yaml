apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: blue}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: pages}
data: {index.html: Hello}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {example.com/reload: "true"}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: registry.example/web:1
          envFrom:
            - configMapRef: {name: settings}
      volumes:
        - name: pages
          configMap: {name: pages}
