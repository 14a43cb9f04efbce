# No case has an expected result: a real API server gives it, and may refuse the policy.
objects:
  map: {apiVersion: v1, kind: ConfigMap, metadata: {labels: {a: "1"}, finalizers: [a.example/x, a.example/y]}, data: {k: v}}
  secret: {apiVersion: v1, kind: Secret, metadata: {}, data: {k: aHVudGVyMg==}}
  pod:
    apiVersion: v1
    kind: Pod
    metadata: {}
    spec:
      containers: [{name: web, image: "web:1", ports: [{containerPort: 80}]}, {name: log, image: log}]
      automountServiceAccountToken: false
  deployment:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {}
    spec:
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
  bucket: {apiVersion: shop.example/v1, kind: Bucket, metadata: {}, spec: {rules: [{name: old, days: 1}]}}
cases:
# ApplyConfiguration
- {of: map, expressions: ['Object{metadata: Object.metadata{labels: {"b": "2"}, ?annotations: object.?data}}']}
- {of: map, expressions: ['Object{metadata: {"labels": {"b": "2"}}}']}
- {of: map, expressions: ['Object{metadata: Object.spec{labels: {"b": "2"}}}']}
- {of: map, expressions: ['Object{metadata: Object.metadata{finalizers: ["a.example/z", "a.example/x"]}}']}
- {of: map, expressions: ['Object{metadata: Object.metadata{labels: {"b": "not a label"}}}']}
- {of: map, expressions: ['Object{metadata: Object.metadata{name: "other"}}']}
- {of: map, expressions: ['Object{metadata: Object.metadata{namespace: "other"}}']}
- {of: map, expressions: ['Object{metadata: Object.metadata{ownerReferences: [Object.metadata.ownerReferences{uid: "1"}]}}']}
- {of: map, expressions: ['Object{data: {"k": 1}}']}
- {of: map, expressions: ['Object{data: null}']}
- {of: map, expressions: ['Object{data: {}}']}
- {of: map, expressions: ['Object{data: {"k": timestamp("2030-01-01T00:00:00Z")}}']}
- {of: deployment, expressions: ['Object{spec: Object.spec{replicas: 2u}}']}
- {of: map, expressions: ['Object{date: {"k": "w"}}']}
- {of: map, expressions: ['Object{kind: "Secret", immutable: true}']}
- {of: map, expressions: ['has(object.data.z) ? Object{data: {"z": "1"}} : Object{}']}
- {of: map, expressions: ['Object{binaryData: {"b": b"abc"}}']}
- {of: secret, expressions: ['Object{data: {"copy": object.data.k}}']}
- {of: secret, expressions: ['Object{metadata: Object.metadata{annotations: {"a": "b"}}}']}
- {of: deployment, expressions: ['Object{spec: Object.spec{replicas: object.spec.replicas + 2}}']}
- {of: deployment, expressions: ['Object{spec: Object.spec{replicas: null}}']}
- {of: deployment, expressions: ['Object{spec: Object.spec{replicas: 2.0}}']}
- {of: deployment, expressions: ['Object{spec: Object.spec{replicas: -1}}']}
- {of: deployment, expressions: ['Object{spec: Object.spec{selector: Object.spec.selector{matchLabels: {"app": "web"}}}}']}
- {of: deployment, expressions: ['Object{spec: Object.spec{strategy: Object.spec.strategy{rollingUpdate: Object.spec.strategy.rollingUpdate{maxSurge: 2}}}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, image: "mirror/" + c.image})}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{initContainers: [Object.spec.initContainers{name: "mesh", image: "mesh", restartPolicy: "Always"}]}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{containers: [Object.spec.containers{name: "new", image: "new:1"}, Object.spec.containers{name: "log"}]}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{containers: [Object.spec.containers{name: "web", ports: [Object.spec.containers.ports{containerPort: 80, name: "http"}]}]}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{containers: [Object.spec.containers{name: "web", resources: Object.spec.containers.resources{limits: {"cpu": "0.5"}}}]}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{containers: [Object.spec.containers{image: "nameless"}]}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{containers: [Object.spec.containers{name: "web"}, Object.spec.containers{name: "web"}]}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{nodeSelector: {"disk": "ssd"}}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{tolerations: []}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{securityContext: Object.spec.securityContext{runAsNonRoot: true}}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{containers: [{"name": "web", "image": "other"}]}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{containers: object.spec.containers.map(c, {"name": c.name})}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{containers: object.spec.containers.filter(c, c.name == "log")}}']}
- {of: pod, expressions: ['Object{spec: Object.spec{securityContext: {"runAsUser": 7}}}']}
# JSONPatch
- {of: map, expressions: ['[JSONPatch{op: "add", path: "/binaryData", value: {"b": b"abc"}}]']}
- {of: pod, expressions: ['[JSONPatch{op: "add", path: "/spec/volumes", value: [{"name": dyn("a"), "emptyDir": dyn({})}]}]']}
- {of: pod, expressions: ['[JSONPatch{op: "add", path: "/spec/containers/0", value: Object.spec.containers{name: "a", image: "a", env: [{"name": "A"}]}}]']}
- {of: map, expressions: ['[JSONPatch{op: "add", path: "/metadata/labels/" + jsonpatch.escapeKey("a.example/b"), value: "c"}]']}
- {of: map, expressions: ['[JSONPatch{op: "test", path: "/data/k", value: "v"}, JSONPatch{op: "remove", path: "/data/k"}]']}
- {of: map, expressions: ['[JSONPatch{op: "remove", path: "/metadata/labels"}, JSONPatch{op: "test", path: "/data/k", value: "w"}]']}
- {of: map, expressions: ['[JSONPatch{op: "test", path: "/data/z", value: null}, JSONPatch{op: "add", path: "/data/z", value: "1"}]']}
- {of: map, expressions: ['[JSONPatch{op: "test", path: "/data/z", value: "1"}, JSONPatch{op: "remove", path: "/data"}]']}
- {of: map, expressions: ['[JSONPatch{op: "test", path: "/metadata/annotations/z", value: "1"}]']}
- {of: map, expressions: ['[JSONPatch{op: "replace", path: "/data/z", value: "1"}]']}
- {of: map, expressions: ['[JSONPatch{op: "add", path: "/metadata/annotations/z", value: "1"}]']}
- {of: map, expressions: ['[JSONPatch{op: "move", from: "/data/k", path: "/data/z"}, JSONPatch{op: "copy", from: "/data", path: "/metadata/annotations"}]']}
- {of: map, expressions: ['[JSONPatch{op: "copy", from: "/data/absent", path: "/data/z"}]']}
- {of: map, expressions: ['[JSONPatch{op: "remove", path: "/metadata/finalizers/-1"}, JSONPatch{op: "add", path: "/metadata/finalizers/-1", value: "a.example/z"}]']}
- {of: map, expressions: ['[JSONPatch{op: "add", path: "/metadata/finalizers/5", value: "a.example/z"}]']}
- {of: map, expressions: ['[JSONPatch{op: "add", path: "/data/k", value: null}]']}
- {of: map, expressions: ['[JSONPatch{op: "add", path: "/data/k"}]']}
- {of: map, expressions: ['[JSONPatch{op: "merge", path: "/data", value: {}}]']}
- {of: map, expressions: ['[JSONPatch{op: "add", path: "data", value: {}}]']}
- {of: map, expressions: ['[JSONPatch{op: "add", path: "/data/k", value: 1}]'], spec: {failurePolicy: Ignore}}
- {of: map, expressions: ['[JSONPatch{op: "add", path: "/date", value: {"a": "b"}}]'], spec: {failurePolicy: Ignore}}
- {of: map, expressions: ['has(object.data.z) ? [JSONPatch{op: "remove", path: "/data/z"}] : []']}
- {of: pod, expressions: ['object.spec.containers.transformList(i, c, JSONPatch{op: "add", path: "/spec/containers/" + string(i) + "/args", value: ["-v"]})']}
- {of: pod, expressions: ['[JSONPatch{op: "add", path: "/spec/containers/0", value: Object.spec.containers{name: "first", image: "first"}}]']}
- {of: pod, expressions: ['[JSONPatch{op: "add", path: "/spec/containers/-", value: {"name": "last", "image": "last"}}]']}
- {of: pod, expressions: ['[JSONPatch{op: "remove", path: "/spec/containers/0/imagePullPolicy"}]']}
# The order of events
- of: pod
  expressions:
  - '[JSONPatch{op: "add", path: "/spec/containers/-", value: {"name": "last", "image": "last"}}]'
  - 'Object{metadata: Object.metadata{labels: {"pull": object.spec.containers[2].imagePullPolicy}}}'
- of: map
  expressions: ['Object{data: {"k": variables.k + "1"}}', 'Object{data: {"k": variables.k + "2"}}']
  spec: {variables: [{name: k, expression: object.data.k}]}
- {of: map, expressions: ['Object{data: {"k": object.data.k + "+"}}'], spec: {reinvocationPolicy: IfNeeded}}
- of: map
  expressions: ['Object{data: {"z": "1"}}', 'Object{data: {"last": "2"}}']
  spec: {matchConditions: [{name: once, expression: '!has(object.data.z)'}]}
- of: map
  expressions: ['[JSONPatch{op: "remove", path: "/data/k"}]']
  spec: {matchConditions: [{name: spoilt, expression: 'object.data.k == "v"'}]}
- {of: map, expressions: ['Object{data: {"z": "1"}}'], spec: {matchConditions: [{name: broken, expression: 'object.data.z == "1"'}]}}
- {of: map, expressions: ['Object{data: {"z": object.data.z}}', 'Object{data: {"last": "1"}}'], spec: {failurePolicy: Ignore}}
# Mistakes in the policy
- {of: map, expressions: ['Object.metadata{}']}
- {of: map, expressions: ['object']}
- {of: map, expressions: ['[]']}
- {of: map, expressions: ['JSONPatch{op: "remove", path: "/data"}']}
- {of: map, expressions: ['[JSONPatch{op: "remove", pth: "/data"}]']}
- {of: map, expressions: ['[JSONPatch{op: 1, path: "/data"}]']}
- {of: map, expressions: ['Object{data: {"a": "1", "b": 2}}']}
- {of: map, expressions: ['Object{data: params.data}']}
- {of: map, expressions: ['variables.patch'], spec: {variables: [{name: patch, expression: 'Object{}'}]}}
- {of: map, expressions: ['Object{}'], spec: {reinvocationPolicy: null}}
- {of: map, expressions: ['Object{}'], spec: {variables: [{name: a, expression: 'true'}], matchConditions: [{name: a, expression: variables.a}]}}
- {of: map, expressions: []}
- {of: map, expressions: ['Object{metadata: variables.metadata}'], spec: {variables: [{name: metadata, expression: 'Object.metadata{}'}]}}
# A custom kind
- {of: bucket, expressions: ['Object{spec: Object.spec{rules: [Object.spec.rules{name: "new"}]}}']}
- {of: bucket, expressions: ['Object{spec: Object.spec{tags: ["a"]}}']}
- {of: bucket, expressions: ['Object{spec: Object.spec{colour: "red"}}']}
- {of: bucket, expressions: ['Object{spec: Object.spec{size: 11}}']}
- {of: bucket, expressions: ['[JSONPatch{op: "add", path: "/spec/colour", value: "red"}]']}
- {of: bucket, expressions: ['Object{spec: Object.spec{size: 5}}']}
