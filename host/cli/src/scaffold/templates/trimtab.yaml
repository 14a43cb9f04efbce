plugins:
  "{{name}}":
    source: build/{{name}}.wasm
    # All that its manifest asks for. `trimtab inspect {{name}} -c trimtab.yaml` shows what that is.
    grants: requested
    config:
      maxUnavailable: 1

  # The built-ins would otherwise run beside it.
{{built-ins}}
