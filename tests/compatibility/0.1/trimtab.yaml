pluginDirs: []
plugins:
  app-discovery: {enabled: false}
  bundle:
    mode: active
    grants: requested
    limits: {time: 10s, memory: 256Mi, output: 32Mi, reads: 50000, log: 64Ki}
  conditions:
    grants:
      reads: []
      writes: [{group: shop.example, kind: Queue, namespaces: [shop], verbs: [patch], paths: [/status]}]
    config:
      presets: [paralus]
      rules:
        - group: shop.example
          kind: Queue
          conditions:
            - {type: Replicated, expression: object.spec.replicas >= 3}
            - {type: Durable, expression: has(object.spec.retention)}
            - {type: Ready, allOf: [Replicated, Durable]}
  policy: {failurePolicy: Fail}
