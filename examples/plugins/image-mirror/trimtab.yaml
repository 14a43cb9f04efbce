plugins:
  image-mirror:
    source: image-mirror.wasm
    grants: requested
    config:
      mirrors:
        registry.example: mirror.example/cache
  # These built-ins would make the role from `trimtab manifests rbac` broad.
  app-state: {enabled: false}
  bundle: {enabled: false}
