plugins:
  config-reloader:
    source: config-reloader.wasm
    grants: requested
