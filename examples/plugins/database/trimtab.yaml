plugins:
  database:
    source: database.wasm
    grants: requested
