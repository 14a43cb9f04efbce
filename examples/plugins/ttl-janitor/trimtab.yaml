plugins:
  ttl-janitor:
    source: ttl-janitor.wasm
    grants: requested
    config:
      kinds:
        - {group: "", kind: ConfigMap}
        - {group: batch, kind: Job}
  # These built-ins would make the role from `trimtab manifests rbac` broad.
  app-state: {enabled: false}
  bundle: {enabled: false}
