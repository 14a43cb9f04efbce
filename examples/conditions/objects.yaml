apiVersion: acme.example/v1
kind: Database
metadata: {namespace: shop, name: orders}
spec: {replicas: 3}
status:
  readyReplicas: 3
  conditions:
    - {type: BackedUp, status: "True", reason: Nightly, lastTransitionTime: "2029-12-31T23:05:00Z"}
---
apiVersion: acme.example/v1
kind: Database
metadata: {namespace: shop, name: search}
spec: {replicas: 3}
status: {readyReplicas: 1}
---
# As Paralus's REST API spells it. The agent's creation failed 20 seconds before 2030.
apiVersion: infra.k8smgmt.io/v3
kind: Cluster
metadata: {namespace: fleet, name: edge}
spec:
  clusterData:
    cluster_status:
      conditions:
        - type: ClusterBootstrapAgent
          status: Retry
          reason: connection refused
          lastUpdated: {seconds: 1893455980}
