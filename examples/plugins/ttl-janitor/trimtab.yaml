plugins:
  ttl-janitor:
    source: ttl-janitor.wasm
    grants: requested
    config:
      kinds:
        - {group: "", kind: ConfigMap}
        - {group: batch, kind: Job}
