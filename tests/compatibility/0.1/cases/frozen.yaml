caseVersion: 1
name: every function and action of the contract works
plugin: frozen
now: 2030-01-01T00:00:00Z
given:
- {apiVersion: frozen.example/v1, kind: Relic, metadata: {name: old}}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: deleted
    annotations:
      trimtab.dev/owner: '{"plugin":"frozen","ownership":"shared","object":{"kind":"ConfigMap","namespace":"default","name":"deleted"},"hash":"0"}'
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: released
    annotations:
      trimtab.dev/owner: '{"plugin":"frozen","ownership":"tracked","owner":{"group":"frozen.example","kind":"Relic","namespace":"default","name":"old"},"object":{"kind":"ConfigMap","namespace":"default","name":"released"},"hash":"0"}'
expect:
  objects:
  - apiVersion: frozen.example/v1
    kind: Relic
    metadata: {name: old, finalizers: [trimtab.dev/frozen]}
    status: {read: got=true found=3 owned=2 current=true served=apps/v1/deployments/true/v1, day: 21915, refusals: 0}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: applied}, data: {patched: "yes"}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: created}, data: {token: ...}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: released, annotations: null}}
  absent: [ConfigMap deleted]
  events: [{reason: Thawed, message: it works}]
