# `bundle` and `app-state` need no configuration. `conditions` is told what to derive.
plugins:
  conditions:
    config:
      rules:
        - group: shop.example
          kind: Queue
          conditions:
            - type: Replicated
              expression: object.spec.replicas >= 3
              whenFalse:
                messageExpression: "'has ' + string(object.spec.replicas) + ' of 3 replicas'"
            - type: Durable
              expression: has(object.spec.retention)
            - type: Ready
              allOf: [Replicated, Durable]
