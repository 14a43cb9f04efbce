# trimtab run -c examples/app-state/trimtab.yaml -f examples/app-state/objects
plugins:
  app-state:
    config:
      healthRules:
        - group: acme.example
          kind: Queue
          checks:
            - state: Degraded
              when: self.status.depth > self.spec.maxDepth
              messageExpression: string(self.status.depth) + ' messages are waiting'
            - state: Healthy
