apiVersion: example.com/v1
kind: Database
metadata: {name: orders}
spec: {image: "postgres:17", storage: 10Gi}
