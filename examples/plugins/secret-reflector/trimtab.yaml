plugins:
  secret-reflector:
    source: secret-reflector.wasm
    grants: requested
  # These built-ins would make the role from `trimtab manifests rbac` broad.
  app-state: {enabled: false}
  bundle: {enabled: false}
