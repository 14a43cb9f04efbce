{apiVersion: frozen.example/v1, kind: Relic, metadata: {name: old}}
