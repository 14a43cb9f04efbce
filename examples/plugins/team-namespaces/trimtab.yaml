plugins:
  team-namespaces:
    source: team-namespaces.wasm
    grants: requested
    config:
      quota: {pods: "50", requests.cpu: "8", requests.memory: 16Gi}
      pullSecret: {namespace: platform, name: registry}
  # These built-ins would make the role from `trimtab manifests rbac` broad.
  app-state: {enabled: false}
  bundle: {enabled: false}
