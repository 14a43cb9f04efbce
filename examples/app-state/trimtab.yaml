# trimtab run -c examples/app-state/trimtab.yaml -f examples/app-state/objects
plugins:
  app-state:
    config:
      healthRules:
        - group: acme.example
          kind: Queue
          checks:
            - state: Degraded
              when: object.status.depth > object.spec.maxDepth
              messageExpression: string(object.status.depth) + ' messages are waiting'
            - state: Healthy
