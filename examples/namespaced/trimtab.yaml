plugins:
  bundle: {enabled: false}
  app-state:
    config:
      componentKinds:
        - {group: apps, kind: Deployment}
        - {kind: Service}
      addOwnerRef: false
      multiClusterApps: false
