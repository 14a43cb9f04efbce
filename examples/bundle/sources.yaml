# Three applications of the Bundle fill this in, each with its own values.
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: default
  name: server-manifests
data:
  server.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: ${values.name}
    spec:
      replicas: 1
      selector:
        matchLabels:
          app: ${values.name}
      template:
        metadata:
          labels:
            app: ${values.name}
        spec:
          containers:
            - name: server
              image: ${values.image}
              ports:
                - containerPort: ${values.port}
    ---
    apiVersion: v1
    kind: Service
    metadata:
      name: ${values.name}
    spec:
      selector:
        app: ${values.name}
      ports:
        - port: ${values.port}
