caseVersion: 1
name: a Team gets a ConfigMap, a status and an Event, and stale ConfigMaps are pruned
plugin: teams
given:
- {apiVersion: acme.example/v1, kind: Team, metadata: {namespace: shop, name: web}, spec: {lead: ada}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: web-1, labels: {team: web}}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: db-1, labels: {team: db}}}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    namespace: shop
    name: stale
    annotations:
      trimtab.dev/owner: '{"plugin":"teams","ownership":"tracked","owner":{"group":"acme.example","kind":"Team","namespace":"shop","name":"web"},"object":{"kind":"ConfigMap","namespace":"shop","name":"stale"},"hash":"0"}'
expect:
  objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: web}, data: {lead: ada}}
  - apiVersion: acme.example/v1
    kind: Team
    metadata: {namespace: shop, name: web, finalizers: [trimtab.dev/teams]}
    status:
      pods: 1
      conditions: [{type: Ready, status: "True", reason: Checked, lastTransitionTime: "2030-01-01T00:00:00Z"}]
  absent: [ConfigMap shop/stale]
  events: [{subject: Team shop/web, reason: Seen, message: it was seen}]
steps:
- apply:
  - {apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: web-2, labels: {team: web}}}
  expect:
    objects:
    - {apiVersion: acme.example/v1, kind: Team, metadata: {namespace: shop, name: web}, status: {pods: 2}}
- patch:
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: web}, data: {lead: nobody}}
  expect:
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: web}, data: {lead: ada}}
# Nothing changes here, so only the plugin's timer can cause the Event.
- advance: 61s
  expect:
    events: [{subject: Team shop/web, reason: Seen}]
