# trimtab manifests rbac -c examples/namespaced/trimtab.yaml --namespace shop --namespaced
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
  name: trimtab
  namespace: shop
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
  name: trimtab
  namespace: shop
rules:
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - app.k8s.io
  resources:
  - applications
  verbs:
  - list
  - watch
- apiGroups:
  - app.k8s.io
  resources:
  - applications/status
  verbs:
  - patch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
  - watch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
  name: trimtab
  namespace: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: trimtab
subjects:
- kind: ServiceAccount
  name: trimtab
  namespace: shop
