---
apiVersion: v1
data:
  web.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, labels: {app.kubernetes.io/part-of: shop}}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: "nginx:${values.tag}"}]
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web, labels: {app.kubernetes.io/part-of: shop}}
    spec:
      selector: {app: web}
      ports: [{port: 80}]
    ---
    # The app-state plugin rolls the health of these kinds up into it.
    apiVersion: app.k8s.io/v1beta1
    kind: Application
    metadata: {name: shop}
    spec:
      selector: {matchLabels: {app.kubernetes.io/part-of: shop}}
      componentKinds:
        - {group: apps, kind: Deployment}
        - {group: core, kind: Service}
        - {group: shop.example, kind: Queue}
kind: ConfigMap
metadata:
  creationTimestamp: "2030-01-01T00:00:00Z"
  name: web-manifests
  namespace: default
  resourceVersion: "2"
  uid: a24b27da-932f-881f-332c-50df99c7ce55
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    bundle.trimtab.dev/installed-by: "shop: Namespace shop"
    trimtab.dev/owner: "{\"plugin\":\"bundle\",\"ownership\":\"tracked\",\"owner\":{\"group\":\"trimtab.dev\",\"kind\":\"Bundle\",\"name\":\"shop\"},\"object\":{\"kind\":\"Namespace\",\"name\":\"shop\"},\"hash\":\"940dceef9aadc69b933b6727f9ea46d7\"}"
  creationTimestamp: "2030-01-01T00:00:00Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:bundle.trimtab.dev/installed-by: {}
          f:trimtab.dev/owner: {}
    manager: trimtab/bundle
    operation: Apply
  name: shop
  resourceVersion: "5"
  uid: f510d47c-f587-693d-3b51-2084a33ab303
status:
  phase: Active
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    trimtab.dev/owner: "{\"plugin\":\"bundle\",\"ownership\":\"tracked\",\"owner\":{\"group\":\"trimtab.dev\",\"kind\":\"Bundle\",\"name\":\"shop\"},\"object\":{\"kind\":\"Service\",\"namespace\":\"shop\",\"name\":\"web\"},\"hash\":\"20199e06d5e0430647e71f84ae139f92\"}"
  creationTimestamp: "2030-01-01T00:00:00Z"
  labels:
    app.kubernetes.io/part-of: shop
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:trimtab.dev/owner: {}
        f:labels:
          f:app.kubernetes.io/part-of: {}
      f:spec:
        f:ports: {}
        f:selector:
          f:app: {}
    manager: trimtab/bundle
    operation: Apply
  name: web
  namespace: shop
  resourceVersion: "10"
  uid: 8a855d23-e6dc-8766-df75-733e7aa54733
spec:
  ports:
  - port: 80
  selector:
    app: web
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    bundle.trimtab.dev/installed-by: "shop: CustomResourceDefinition queues.shop.example"
    trimtab.dev/owner: "{\"plugin\":\"bundle\",\"ownership\":\"tracked\",\"owner\":{\"group\":\"trimtab.dev\",\"kind\":\"Bundle\",\"name\":\"shop\"},\"object\":{\"group\":\"apiextensions.k8s.io\",\"kind\":\"CustomResourceDefinition\",\"name\":\"queues.shop.example\"},\"hash\":\"648fe1fed116b520b59a92e31dedd86a\"}"
  creationTimestamp: "2030-01-01T00:00:00Z"
  generation: 1
  managedFields:
  - apiVersion: apiextensions.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:bundle.trimtab.dev/installed-by: {}
          f:trimtab.dev/owner: {}
      f:spec:
        f:group: {}
        f:names:
          f:kind: {}
          f:plural: {}
        f:scope: {}
        f:versions: {}
    manager: trimtab/bundle
    operation: Apply
  name: queues.shop.example
  resourceVersion: "6"
  uid: eb32f979-ba99-7d27-8a87-45d031e8bf4a
spec:
  group: shop.example
  names:
    kind: Queue
    plural: queues
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
status:
  conditions:
  - lastTransitionTime: "2030-01-01T00:00:00Z"
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2030-01-01T00:00:00Z"
    status: "True"
    type: Established
---
apiVersion: app.k8s.io/v1beta1
kind: Application
metadata:
  annotations:
    trimtab.dev/owner: "{\"plugin\":\"bundle\",\"ownership\":\"tracked\",\"owner\":{\"group\":\"trimtab.dev\",\"kind\":\"Bundle\",\"name\":\"shop\"},\"object\":{\"group\":\"app.k8s.io\",\"kind\":\"Application\",\"namespace\":\"shop\",\"name\":\"shop\"},\"hash\":\"93e7fb76eda3e51bce1db236ce0dd794\"}"
  creationTimestamp: "2030-01-01T00:00:00Z"
  generation: 1
  managedFields:
  - apiVersion: app.k8s.io/v1beta1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:trimtab.dev/owner: {}
      f:spec:
        f:componentKinds: {}
        f:selector:
          f:matchLabels:
            f:app.kubernetes.io/part-of: {}
    manager: trimtab/bundle
    operation: Apply
  name: shop
  namespace: shop
  resourceVersion: "13"
  uid: 01befe7b-99b9-06be-d981-4e16912f19ab
spec:
  componentKinds:
  - group: apps
    kind: Deployment
  - group: core
    kind: Service
  - group: shop.example
    kind: Queue
  selector:
    matchLabels:
      app.kubernetes.io/part-of: shop
status:
  components:
  - group: apps
    kind: Deployment
    name: web
    status: Ready
  - kind: Service
    name: web
    status: Ready
  - group: shop.example
    kind: Queue
    name: orders
    status: Ready
  componentsReady: 3/3
  conditions:
  - lastTransitionTime: "2030-01-01T00:00:00Z"
    lastUpdateTime: "2030-01-01T00:00:00Z"
    message: all components ready
    reason: ComponentsReady
    status: "True"
    type: Ready
  - lastTransitionTime: "2030-01-01T00:00:00Z"
    lastUpdateTime: "2030-01-01T00:00:00Z"
    message: No error seen
    reason: NoError
    status: "False"
    type: Error
  observedGeneration: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    trimtab.dev/owner: "{\"plugin\":\"bundle\",\"ownership\":\"tracked\",\"owner\":{\"group\":\"trimtab.dev\",\"kind\":\"Bundle\",\"name\":\"shop\"},\"object\":{\"group\":\"apps\",\"kind\":\"Deployment\",\"namespace\":\"shop\",\"name\":\"web\"},\"hash\":\"e44288a927cf309d10daa8b7ba45bba8\"}"
  creationTimestamp: "2030-01-01T00:00:00Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: shop
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:trimtab.dev/owner: {}
        f:labels:
          f:app.kubernetes.io/part-of: {}
      f:spec:
        f:replicas: {}
        f:selector:
          f:matchLabels:
            f:app: {}
        f:template:
          f:metadata:
            f:labels:
              f:app: {}
          f:spec:
            f:containers: {}
    manager: trimtab/bundle
    operation: Apply
  name: web
  namespace: shop
  resourceVersion: "11"
  uid: 44a92766-1c70-1642-eb94-6f2b0a440257
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: nginx:1.27
        name: web
status:
  availableReplicas: 2
  conditions:
  - lastTransitionTime: "2030-01-01T00:00:00Z"
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2030-01-01T00:00:00Z"
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
apiVersion: shop.example/v1
kind: Queue
metadata:
  annotations:
    trimtab.dev/owner: "{\"plugin\":\"bundle\",\"ownership\":\"tracked\",\"owner\":{\"group\":\"trimtab.dev\",\"kind\":\"Bundle\",\"name\":\"shop\"},\"object\":{\"group\":\"shop.example\",\"kind\":\"Queue\",\"namespace\":\"shop\",\"name\":\"orders\"},\"hash\":\"e2a3204a0352c780d649b1f1ae34d526\"}"
  creationTimestamp: "2030-01-01T00:00:00Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: shop
  managedFields:
  - apiVersion: shop.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:trimtab.dev/owner: {}
        f:labels:
          f:app.kubernetes.io/part-of: {}
      f:spec:
        f:replicas: {}
        f:retention: {}
    manager: trimtab/bundle
    operation: Apply
  name: orders
  namespace: shop
  resourceVersion: "14"
  uid: d251cf40-6347-8b12-9ef9-006733897cf4
spec:
  replicas: 3
  retention: 7d
status:
  conditions:
  - lastTransitionTime: "2030-01-01T00:00:00Z"
    message: ""
    reason: Replicated
    status: "True"
    type: Replicated
  - lastTransitionTime: "2030-01-01T00:00:00Z"
    message: ""
    reason: Durable
    status: "True"
    type: Durable
  - lastTransitionTime: "2030-01-01T00:00:00Z"
    message: ""
    reason: Ready
    status: "True"
    type: Ready
---
apiVersion: trimtab.dev/v1alpha1
kind: Bundle
metadata:
  creationTimestamp: "2030-01-01T00:00:00Z"
  finalizers:
  - trimtab.dev/bundle
  generation: 1
  name: shop
  resourceVersion: "15"
  uid: 41b66534-405a-1055-a78c-8e2cf5588817
spec:
  applications:
  - name: base
    resources:
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: shop
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata:
        name: queues.shop.example
      spec:
        group: shop.example
        names:
          kind: Queue
          plural: queues
        scope: Namespaced
        versions:
        - name: v1
          schema:
            openAPIV3Schema:
              type: object
              x-kubernetes-preserve-unknown-fields: true
          served: true
          storage: true
          subresources:
            status: {}
    wave: 0
  - name: orders
    namespace: shop
    resources:
    - apiVersion: shop.example/v1
      kind: Queue
      metadata:
        labels:
          app.kubernetes.io/part-of: shop
        name: orders
      spec:
        replicas: 3
        retention: 7d
    wave: 1
  - name: web
    namespace: shop
    resourcesFrom:
    - configMap:
        name: web-manifests
        namespace: default
    values:
      tag: "1.27"
    wave: 2
status:
  applications:
  - depth: 0
    inventory:
    - apiVersion: v1
      kind: Namespace
      name: shop
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      name: queues.shop.example
    message: 2 objects
    name: base
    state: Ready
    wave: 0
  - depth: 0
    inventory:
    - apiVersion: shop.example/v1
      kind: Queue
      name: orders
      namespace: shop
    message: 1 object
    name: orders
    state: Ready
    wave: 1
  - depth: 0
    inventory:
    - apiVersion: v1
      kind: Service
      name: web
      namespace: shop
    - apiVersion: app.k8s.io/v1beta1
      kind: Application
      name: shop
      namespace: shop
    - apiVersion: apps/v1
      kind: Deployment
      name: web
      namespace: shop
    message: 3 objects
    name: web
    state: Ready
    wave: 2
  applicationsReady: 3/3
  conditions:
  - lastTransitionTime: "2030-01-01T00:00:00Z"
    message: 3/3 applications ready
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  observedGeneration: 1
