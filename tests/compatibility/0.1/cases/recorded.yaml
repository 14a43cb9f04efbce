# A recorded call. `trimtab test` replays it.
caseVersion: 1
name: Relic default/old at 2030-01-01T00:00:00Z
plugin: frozen
config: {}
now: "2030-01-01T00:00:00Z"
call:
  digest: sha256:91eb521cbe0873a7b39470a2f7783da571315efe18a39d259d9be24be8eeb39a
  limits:
    log: 64Ki
    memory: 256Mi
    output: 32Mi
    reads: 50000
    time: 10s
  reads:
  - answer:
    - group: apps
      namespaced: true
      plural: deployments
      statusVersions:
      - v1
      versions:
      - v1
    ask:
      served: Deployment
  - answer:
      group: apps
      namespaced: true
      plural: deployments
      statusVersions:
      - v1
      versions:
      - v1
    ask:
      describe:
        group: apps
        kind: Deployment
  - answer: []
    ask:
      get:
        apiVersion: v1
        kind: ConfigMap
        name: applied
  - answer:
    - apiVersion: v1
      kind: ConfigMap
      metadata:
        creationTimestamp: "2030-01-01T00:00:00Z"
        name: other
        namespace: default
        resourceVersion: "1"
        uid: 637e2dad-6784-30f4-b7e6-79ccd5441772
    ask:
      find:
        group: ""
        kind: ConfigMap
        namespace: default
        selector: "!judged"
        version: v1
  - answer: []
    ask:
      owned:
        group: ""
        kind: ConfigMap
  - answer: absent
    ask:
      compare:
        apiVersion: v1
        kind: ConfigMap
        name: applied
  redacted: false
  subject:
    apiVersion: frozen.example/v1
    kind: Relic
    metadata:
      name: old
      namespace: default
expect:
  result:
    events:
    - message: it works
      reason: Thawed
      warning: false
    finalizer: hold
    metrics:
    - labels: []
      name: thaws
      value:
        add: 1
    report:
      children: []
      message: ""
      name: old
      state: Healthy
    requeueAfterMs: 60000
    steps:
    - - action: apply
        adopt: true
        force: true
        object:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: applied
        ownership: tracked
      - action: create
        object:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: created
        ownership: dependent
        randomFields:
        - /data/token
      - action: delete
        foreground: false
        target:
          apiVersion: v1
          kind: ConfigMap
          name: deleted
      - action: release
        target:
          apiVersion: v1
          kind: ConfigMap
          name: released
    - - action: json-patch
        body:
        - op: add
          path: /data
          value:
            patched: "yes"
        target:
          apiVersion: v1
          kind: ConfigMap
          name: applied
      - action: merge-patch
        body:
          status:
            day: 21915
            read: got=false found=1 owned=0 current=false served=apps/v1/deployments/true/v1
            refusals: 0
        target:
          apiVersion: frozen.example/v1
          kind: Relic
          name: old
