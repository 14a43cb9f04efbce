# trimtab run -c examples/conditions/trimtab.yaml -f examples/conditions/objects.yaml \
#   --now 2030-01-01T00:00:00Z
# Add --advance 10m to see the backup go stale and the Cluster's cool-down end.
plugins:
  conditions:
    config:
      presets: [paralus]
      rules:
        - group: acme.example
          kind: Database
          conditions:
            - type: BackedUp
              default: {reason: NoBackupYet}
              stale: {after: 1h, while: ["True"], then: {status: "False"}}
            - type: Scaled
              expression: object.status.readyReplicas >= object.spec.replicas
              whenFalse:
                reason: TooFewReplicas
                messageExpression: >-
                  string(object.status.readyReplicas) + ' of ' + string(object.spec.replicas)
            - type: Ready
              allOf: [BackedUp, Scaled]
